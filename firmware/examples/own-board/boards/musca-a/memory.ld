MEMORY
{
  m_interrupts (rx) : ORIGIN = 0x10200000, LENGTH = 0x400
  m_text       (rx) : ORIGIN = 0x10200400, LENGTH = 0x7FFC00
  m_data       (rw) : ORIGIN = 0x30000000, LENGTH = 128K
}

PHDRS
{
  vectors PT_LOAD FLAGS(4);
  text    PT_LOAD FLAGS(5);
  data    PT_LOAD FLAGS(6);
  zero    PT_LOAD FLAGS(6);
}

INCLUDE tcm.ld
