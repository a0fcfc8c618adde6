/* Addresses of QEMU's mps2-an386 board, with the sizes of a large Cortex-M4. */
MEMORY
{
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 1M
  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 640K
}

ENTRY(reset_handler)
STACK_BYTES = 16K;

SECTIONS
{
  .vectors : { KEEP(*(.vectors)) } > FLASH

  /* Apart from the rest, so that its size shows what no compiler in the comparison made. */
  .prebuilt : {
    *libc_nano.a:*(.text .text.* .rodata .rodata.*)
    *libm.a:*(.text .text.* .rodata .rodata.*)
    *libnosys.a:*(.text .text.* .rodata .rodata.*)
    *libgcc.a:*(.text .text.* .rodata .rodata.*)
  } > FLASH

  .text : { *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.*) } > FLASH
  .ARM.extab : { *(.ARM.extab*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH

  .ramfunc : ALIGN(4) {
    ramfunc_start = .;
    *(.ramfunc)
    . = ALIGN(4);
    ramfunc_end = .;
  } > RAM AT > FLASH
  ramfunc_image = LOADADDR(.ramfunc);

  .data : ALIGN(4) {
    data_start = .;
    *(.data .data.*)
    . = ALIGN(4);
    data_end = .;
  } > RAM AT > FLASH
  data_image = LOADADDR(.data);

  .bss (NOLOAD) : ALIGN(4) {
    bss_start = .;
    *(.bss .bss.* COMMON)
    . = ALIGN(8);
    bss_end = .;
  } > RAM

  stack_top = ORIGIN(RAM) + LENGTH(RAM);
  stack_limit = stack_top - STACK_BYTES;
}
