/*
 * Everything is stored in flash, which the boot ROM starts. The regions are those of NXP's
 * ExecuTorch example, so that budgets fit both.
 */
ENTRY(Reset_Handler)

MEMORY
{
  m_flash_config (R)  : ORIGIN = 0x28000000, LENGTH = 0x4000
  m_interrupts   (RX) : ORIGIN = 0x28004000, LENGTH = 0x300
  m_text         (RX) : ORIGIN = 0x28004300, LENGTH = 0x11FBD00
  m_ncache       (RW) : ORIGIN = 0x20000000, LENGTH = 0x200000
  m_data         (RW) : ORIGIN = 0x20200000, LENGTH = 0x230000
  m_model        (RW) : ORIGIN = 0x20430000, LENGTH = 0x100000
}

/* Without flags, .init_array and the SDK's functions in .data make ld warn of RWX segments. */
PHDRS
{
  flash_config PT_LOAD FLAGS(4);
  vectors      PT_LOAD FLAGS(4);
  text         PT_LOAD FLAGS(5);
  data         PT_LOAD FLAGS(6);
  zero         PT_LOAD FLAGS(6);
  model        PT_LOAD FLAGS(6);
  pools        PT_LOAD FLAGS(6);
}

/* These come first, so that the general rules of tcm.ld do not take their sections. */
SECTIONS
{
  .flash_config : { KEEP(*(.flash_conf)) } > m_flash_config :flash_config

  .pools (NOLOAD) :
  {
    *(.bss.et_cm33_scratch_pool .bss.et_cm33_planned_pool)
  } > m_ncache AT> m_ncache :pools

  /*
   * The NPU reads the model from SRAM, and flash keeps it over a power cycle. The SDK's start-up code
   * makes the copy, as its "non-cacheable data".
   */
  .model : AT(__NDATA_ROM) ALIGN(16)
  {
    __noncachedata_start__ = .;
    KEEP(*(.rodata.et_cm33_model))
    *(NonCacheable.init)
    . = ALIGN(4);
    __noncachedata_init_end__ = .;
    __noncachedata_end__ = .;
  } > m_model :model
}

INCLUDE tcm.ld

__NDATA_ROM = LOADADDR(.data) + SIZEOF(.data);
/* The boot ROM reads the image's length from the vector table. */
_image_size = __NDATA_ROM + SIZEOF(.model) - __VECTOR_TABLE;
