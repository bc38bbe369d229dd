"""Invented SRAM, as `--sram` takes it."""

TABLE = """kib,word_bits,read_pj,write_pj,leakage_mw,area_mm2,cycle_ns,access_ns
1,32,10.5,12.5,0.001,0.02,1.5,2.0
8,32,30.0,35.0,0.008,0.12,2.5,3.0
"""


def table_file(folder):
    (path := folder / "banks.csv").write_text(TABLE)
    return path


def macro_text(address_bits, width, *, mask=True):
    """IHP's pins. A read costs 1 pJ for each bit of the word, and a write 2."""

    def tables(value, *kinds):
        return " ".join(f'{kind} (scalar) {{ values ("{value}"); }}' for kind in kinds)

    def power(when, pj):
        return f'internal_power () {{ when : "{when}"; {tables(pj, "rise_power")} }}'

    def port(name, bits, direction, body):
        head = f"bus ({name}) {{ bus_type : bits{bits};" if bits > 1 else f"pin ({name}) {{"
        return f"{head} direction : {direction}; capacitance : 0.002; {body} }}"

    def timing(kind, body):
        return f'timing () {{ related_pin : "A_CLK"; timing_type : {kind}; {body} }}'

    setup = timing("setup_rising", tables(0.1, "rise_constraint", "fall_constraint"))
    edges = tables(0.02, "rise_transition", "fall_transition")
    access = timing("rising_edge", f"{tables(3.5, 'cell_rise', 'cell_fall')} {edges}")
    states = {"A_MEN & A_REN & !A_WEN": 1, "A_MEN & A_WEN & !A_REN": 2, "A_MEN A_WEN A_REN": 3}
    energies = " ".join(power(when, pj * width) for when, pj in states.items())
    inputs = dict.fromkeys(("A_MEN", "A_WEN", "A_REN", "A_DLY", "A_BIST_EN"), 1)
    inputs |= {"A_ADDR": address_bits, "A_DIN": width} | ({"A_BM": width} if mask else {})
    ports = [
        port("A_CLK", 1, "input", f"clock : true; {energies}"),
        port("A_DOUT", width, "output", access),
        *(port(name, bits, "input", f"{setup} {power('1', 0.5)}") for name, bits in inputs.items()),
    ]
    types = [
        f"type (bits{bits}) {{ base_type : array; data_type : bit; bit_width : {bits}; "
        f"bit_from : {bits - 1}; bit_to : 0; downto : true; }}"
        for bits in sorted({address_bits, width})
    ]
    levels = {"input_threshold": 50, "output_threshold": 50}
    levels |= {"slew_lower_threshold": 30, "slew_upper_threshold": 70}
    name = f"sram_{1 << address_bits}x{width}"
    return "\n".join(
        [
            f'library ({name}_typical) {{ delay_model : table_lookup; time_unit : "1ns";',
            'leakage_power_unit : "1nW"; capacitive_load_unit (1, pf);',
            *(f"{key}_pct_{e} : {pct};" for key, pct in levels.items() for e in ("rise", "fall")),
            *types,
            f"cell ({name}) {{ area : {1000 + (width << address_bits)}; cell_leakage_power : 50;",
            f"memory () {{ type : ram; address_width : {address_bits}; word_width : {width}; }}",
            *ports,
            "} }\n",
        ]
    )


def macro_files(folder, *shapes, mask=True):
    """One file for each pair of address bits and width."""
    paths = [folder / "{}x{}.lib".format(*shape) for shape in shapes]
    for path, shape in zip(paths, shapes, strict=True):
        path.write_text(macro_text(*shape, mask=mask))
    return paths
