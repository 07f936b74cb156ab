/*
 * Code in one memory and data in another, for boards with the regions m_interrupts, m_text and
 * m_data. The board's script declares them, and the segments `vectors`, `text`, `data` and `zero`.
 *
 * .bss and the stack have a segment of their own, whose load address is its run address. In one
 * segment with .data, a loader would count them against the code memory.
 */
ENTRY(Reset_Handler)

SECTIONS
{
  .interrupts : { __VECTOR_TABLE = .; KEEP(*(.isr_vector)) } > m_interrupts :vectors

  .resource_table : ALIGN(4) { KEEP(*(.resource_table)) } > m_text :text

  .text : ALIGN(4)
  {
    *(.text .text.* .glue_7 .glue_7t)
    KEEP(*(.init))
    KEEP(*(.fini))
    *(.rodata .rodata.*)
    *(.ARM.extab* .gcc_except_table* .eh_frame)
    . = ALIGN(4);
  } > m_text

  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } > m_text

  .init_array : ALIGN(4)
  {
    __preinit_array_start = .;
    KEEP(*(.preinit_array*))
    __preinit_array_end = .;
    __init_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
    KEEP(*(.init_array))
    __init_array_end = .;
    __fini_array_start = .;
    KEEP(*(.fini_array*))
    __fini_array_end = .;
  } > m_text

  .data : ALIGN(4)
  {
    __data_start__ = .;
    *(.data .data.* .got .got.* .igot.* CodeQuickAccess DataQuickAccess NonCacheable.init)
    . = ALIGN(4);
    __data_end__ = .;
  } > m_data AT> m_text :data
  __etext = LOADADDR(.data);

  .bss (NOLOAD) : ALIGN(32)
  {
    __bss_start__ = .;
    *(SORT_BY_ALIGNMENT(.bss*) COMMON NonCacheable)
    . = ALIGN(8);
    __bss_end__ = .;
  } > m_data AT> m_data :zero

  .stack (NOLOAD) :
  {
    __StackLimit = .;
    . += __stack_size__;
    __StackTop = .;
  } > m_data AT> m_data :zero
}
