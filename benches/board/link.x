/* The addresses come from the command line. QEMU loads every section in place, and its RAM starts as zeros. */
ENTRY(_start)
PHDRS { vectors PT_LOAD; flash PT_LOAD; ram PT_LOAD; }
SECTIONS
{
  .vectors VECTORS : { KEEP(*(.vectors)) } :vectors
  .text FLASH : { KEEP(*(.text._start)) *(.text .text.*) } :flash
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
  .data RAM : { *(.data .data.* .sdata .sdata.*) } :ram
  .bss : { *(.bss .bss.* .sbss .sbss.*) }
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .ARM.extab.* .eh_frame) }
}

_flash_bytes = SIZEOF(.vectors) + SIZEOF(.text) + SIZEOF(.rodata) + SIZEOF(.data);
_static_bytes = SIZEOF(.data) + SIZEOF(.bss);
_stack_start = RAM + 4M;
_stack_end = _stack_start - 128K;
ASSERT(ADDR(.bss) + SIZEOF(.bss) <= _stack_end, "the board has too little RAM")
