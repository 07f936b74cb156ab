/* CODE is the board's. Every board has RAM at 0x30000000, so stacks lie alike. */
ENTRY(Reset_Handler)

SECTIONS
{
  . = CODE;
  .interrupts : { KEEP(*(.vectors)) }
  .text : { *(.text*) *(.rodata*) }
  .resource_table : { KEEP(*(.resource_table)) }
  . = 0x30000000;
  .bss (NOLOAD) : { bss_start = .; *(.bss*) . = ALIGN(4); bss_end = .; }
}
