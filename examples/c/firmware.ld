/* Arm's MPS2 board with the AN386 Cortex-M4 image. Put your chip's addresses here. */
MEMORY
{
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 512K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}

ENTRY(reset)

SECTIONS
{
  .text : { KEEP(*(.vectors)) *(.text .text.*) *(.rodata .rodata.*) } > FLASH
  .data : { data_start = .; *(.data .data.*) data_end = .; } > RAM AT > FLASH
  .bss : { bss_start = .; *(.bss .bss.*) bss_end = .; } > RAM
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.*) }
}

data_in_flash = LOADADDR(.data);
stack_top = ORIGIN(RAM) + LENGTH(RAM);
