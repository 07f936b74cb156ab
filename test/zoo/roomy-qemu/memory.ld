MEMORY
{
  m_interrupts (rx) : ORIGIN = 0x10000000, LENGTH = 0x00000478
  m_text       (rx) : ORIGIN = 0x10000478, LENGTH = 0x000FFB88
  m_data       (rw) : ORIGIN = 0x38000000, LENGTH = 0x00100000
}

PHDRS
{
  vectors PT_LOAD FLAGS(4);
  text    PT_LOAD FLAGS(5);
  data    PT_LOAD FLAGS(6);
  zero    PT_LOAD FLAGS(6);
}

INCLUDE tcm.ld
