/* The regions of the SDK's own script. */
MEMORY
{
  m_interrupts      (rx) : ORIGIN = 0x0FFE0000, LENGTH = 0x00000478
  m_text            (rx) : ORIGIN = 0x0FFE0478, LENGTH = 0x0001FB88
  m_m33_suspend_ram (rw) : ORIGIN = 0x20000000, LENGTH = 0x00002000
  m_a55_suspend_ram (rw) : ORIGIN = 0x20002000, LENGTH = 0x00001000
  m_data            (rw) : ORIGIN = 0x20003000, LENGTH = 0x0001B000
  m_rsc_tbl         (rw) : ORIGIN = 0x2001E000, LENGTH = 0x00001000
}

PHDRS
{
  vectors PT_LOAD FLAGS(4);
  text    PT_LOAD FLAGS(5);
  data    PT_LOAD FLAGS(6);
  zero    PT_LOAD FLAGS(6);
  trace   PT_LOAD FLAGS(6);
}

INCLUDE tcm.ld

SECTIONS
{
  /*
   * A segment with no contents, which Linux zeroes as it loads the firmware: even a start that dies
   * at its first instruction leaves nothing of the previous trace. The resource table's copy
   * comes first in the region.
   */
  .trace ORIGIN(m_rsc_tbl) + 0x200 (NOLOAD) : { KEEP(*(.trace)) } > m_rsc_tbl :trace
}

__RscTblStart = ORIGIN(m_rsc_tbl);
/* TCM has ECC, so the SDK's start-up code writes from here to __StackTop before anything reads. */
__HeapBase = __StackLimit;
