/* Code and the model in ROM, variables and the stack in SRAM. LiteX's crt0.S reads these symbols. */
INCLUDE generated/regions.ld
ENTRY(_start)

SECTIONS {
    .text : {
        KEEP(*crt0*(.text))
        *(.text .text.*)
    } > rom

    .rodata : {
        *(.rodata .rodata.* .srodata .srodata.*)
        . = ALIGN(4);
    } > rom

    _fdata_rom = ADDR(.rodata) + SIZEOF(.rodata);
    .data : AT(_fdata_rom) {
        _fdata = .;
        *(.data .data.* .sdata .sdata.*)
        . = ALIGN(4);
        _edata = .;
    } > sram

    .bss (NOLOAD) : {
        _fbss = .;
        *(.bss .bss.* .sbss .sbss.*)
        . = ALIGN(4);
        _ebss = .;
    } > sram

    /DISCARD/ : { *(.eh_frame) }

    _fstack = ORIGIN(sram) + LENGTH(sram);
}
