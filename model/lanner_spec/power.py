"""Power management: its memories and its timing."""

RETENTION_WORDS = 256
"""Of the RAM that keeps a domain's registers: 1 KiB, the least that is worth an SRAM."""
REPLAY_WORDS, REPLAY_BITS = 256, 64
"""The log of the load words that an engine keeps in flip-flops."""
LINGER_CYCLES = 15
"""The engine's domain stays on for so long after its last use, for pulses and counters to end."""
RESUME_CYCLES = 200
"""The most that a domain takes, from its supply being good to its first work."""

DOMAIN_PATHS = {"input": "shell", "engine": "worker", "neue": "worker.engine.neue"}
"""The instance that each domain switches, by the first word of its `<domain>_power_on` pin."""
