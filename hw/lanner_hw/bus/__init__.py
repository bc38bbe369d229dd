"""The bus shell around every core: registers, model loading and video framing."""
