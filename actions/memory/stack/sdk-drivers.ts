// The MCUXpresso SDK's drivers call through pointers twice: from a vector to the handler of a
// transfer, and from there to the application's callback.
import type { Rule } from "./rule.ts";

const FAMILIES = ["LPI2C", "LPSPI", "LPUART", "PDM", "SAI"];
/** Functions that register a callback in another place than a transfer's handle, or as another argument. */
const VOICE_DETECTOR: [RegExp, number] = [/^PDM_EnableHwvadInterruptCallback$/, 1];
const I2C_WITH_DMA: [RegExp, number] = [/^LPI2C_MasterCreateEDMAHandle$/, 4];

function rulesOf(family: string): Rule[] {
  const source = new RegExp(`^fsl_${family}(_edma)?\\.c$`, "i");
  return [
    {
      callers: new RegExp(`^${family}\\d*_\\w*(Driver|Common)IRQHandler$`),
      targets: new RegExp(`^${family}_\\w+HandleIRQ$`),
      registered: family === "PDM" ? [VOICE_DETECTOR] : [],
      mayBeNone: true,
      source,
    },
    {
      callers: new RegExp(
        `^(${family}_(Master|Slave)?(Transfer\\w+|\\w*EDMACallback)|EDMA_${family}(Master|Slave)Callback)($|\\.)`,
        "i",
      ),
      registered: [
        [new RegExp(`^${family}_\\w*Transfer\\w*CreateHandle\\w*$`), 2],
        ...(family === "LPI2C" ? [I2C_WITH_DMA] : []),
      ],
      source,
    },
  ];
}

export const SDK_RULES: Rule[] = [
  {
    callers: /^DbgConsole_(Put|Get)char$/,
    targets: /^HAL_Uart(Send|Receive)Blocking$/,
    unless: /^SerialManager_/,
  },
  {
    callers: /^LP_FLEXCOMM_CommonIRQHandler$/,
    registered: [[/^LP_FLEXCOMM_SetIRQHandler$/, 1]],
    unless: /^LP_FLEXCOMM_SetIRQHandler\.|HandleIRQ\.lto_priv/,
  },
  { callers: /^EDMA_HandleIRQ$/, registered: [[/^EDMA_SetCallback$/, 1]], source: /^fsl_edma\.c$/ },
  ...FAMILIES.flatMap(rulesOf),
];
