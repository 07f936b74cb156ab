// The i.MX 93's first PDM microphone. eDMA fills a queue of blocks while the core works or sleeps.
#ifdef CPU_MIMX9352DVVXM_cm33
#include "audio.h"
#include "et_cm33/app.h"
#include "et_cm33/wait.h"
#include "fsl_edma.h"
#include "fsl_iomuxc.h"
#include "fsl_pdm.h"

#define SAMPLE_HZ 8000
#define OSCILLATOR_HZ 24000000
#define CHANNEL kDma3RequestMuxPDMRequest
#define SAMPLES_PER_REQUEST 4
// An inference may take as long as all but one of these last: 96 ms.
#define BLOCKS 4

// In DTCM, which no cache covers.
static int32_t blocks[BLOCKS][AUDIO_BLOCK];
static edma_tcd_t descriptors[BLOCKS] __attribute__((aligned(32)));
static edma_handle_t dma;
static et_cm33_event_t block_end = {DMA3_0_IRQn + (CHANNEL & 0xFF)};
static volatile uint32_t filled;
static uint32_t taken;

static void count_block(edma_handle_t* handle, void* unused, bool is_done, uint32_t tcds) {
  ++filled;
  et_cm33_signal(&block_end);
}

static void enqueue(int32_t* block) {
  edma_transfer_config_t transfer;
  EDMA_PrepareTransfer(&transfer, (void*)PDM_GetDataRegisterAddress(PDM, 0), sizeof *block, block,
                       sizeof *block, SAMPLES_PER_REQUEST * sizeof *block, sizeof *blocks,
                       kEDMA_PeripheralToMemory);
  if (EDMA_SubmitTransfer(&dma, &transfer) != kStatus_Success)
    et_cm33_fail("microphone", "eDMA refused a block");
  EDMA_StartTransfer(&dma);
}

static void start_dma(void) {
  edma_config_t config;
  EDMA_GetDefaultConfig(&config);
  EDMA_Init(DMA3, &config);
  EDMA_CreateHandle(&dma, DMA3, CHANNEL & 0xFF);
  EDMA_SetCallback(&dma, count_block, NULL);
  EDMA_InstallTCDMemory(&dma, descriptors, BLOCKS);
  for (int block = 0; block < BLOCKS; ++block) enqueue(blocks[block]);
}

void audio_start(void) {
  IOMUXC_SetPinMux(IOMUXC_PAD_PDM_CLK__PDM_CLK, 0);
  IOMUXC_SetPinMux(IOMUXC_PAD_PDM_BIT_STREAM0__PDM_BIT_STREAM00, 0);
  CLOCK_SetRootClock(kCLOCK_Root_Pdm, &(clock_root_config_t){.mux = 0, .div = 1});
  start_dma();
  // Oversampling by 15, not 16, divides the oscillator's rate exactly.
  PDM_Init(PDM, &(pdm_config_t){.fifoWatermark = SAMPLES_PER_REQUEST,
                                .qualityMode = kPDM_QualityModeHigh,
                                .cicOverSampleRate = 1});
  PDM_SetChannelConfig(PDM, 0, &(pdm_channel_config_t){.gain = kPDM_DfOutputGain4});
  if (PDM_SetSampleRateConfig(PDM, OSCILLATOR_HZ, SAMPLE_HZ) != kStatus_Success)
    et_cm33_fail("microphone", "the PDM's clock cannot give that rate");
  PDM_Reset(PDM);
  PDM_EnableDMA(PDM, true);
  PDM_Enable(PDM, true);
}

static bool has_block(void* unused) { return filled != taken; }

size_t audio_read(int16_t samples[AUDIO_BLOCK]) {
  if (!et_cm33_wait(&block_end, has_block, NULL, et_cm33_deadline(1000)))
    et_cm33_fail("microphone", "no samples came for a second");
  int32_t* const block = blocks[taken++ % BLOCKS];
  for (int at = 0; at < AUDIO_BLOCK; ++at) samples[at] = block[at] >> 16;
  enqueue(block);
  return AUDIO_BLOCK;
}
#endif
