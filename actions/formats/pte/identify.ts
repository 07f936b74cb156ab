/* eslint-disable no-control-regex -- file signatures hold control characters */
const EXPORT = 'Export the PyTorch model with "export-model".';

const SIGNATURES: [RegExp, string][] = [
  [
    /^(\xef\xbb\xbf)?version https:\/\/(git-lfs|hawser)/,
    'a Git LFS pointer, not the model itself. Run "git lfs pull", or set "lfs: true" on actions/checkout.',
  ],
  [/^.{4}TFL3/s, `a TensorFlow Lite model (.tflite), which ExecuTorch cannot run. ${EXPORT}`],
  [/^.{4}FT\d\d/s, "a .ptd file, which holds only weights. Name the .pte that goes with it."],
  [/^.{4}BP\d\d/s, "a bundled program (.bpte). Name the plain .pte that it was made from."],
  [/^.{4}ED\d\d/s, "an ETDump profile. Name the model's .pte."],
  [/^.{4}ET(?!12)\d\d/s, "a program for an ExecuTorch whose file format is not ET12. Export it again."],
  [
    /^PK\x03\x04/,
    'a zip archive, such as a .pt2 or a PyTorch checkpoint. Give a .pt2 as "script" to export it.',
  ],
  [/^\x80[\x02-\x05]/, `a Python pickle, such as a PyTorch checkpoint. ${EXPORT}`],
  [/^\x08[\x03-\x0f]\x12/, `an ONNX model, which ExecuTorch cannot run. ${EXPORT}`],
  [/^\x89HDF/, `an HDF5 file, such as a Keras model, which ExecuTorch cannot run. ${EXPORT}`],
  [/^.{3}\0{5}\{"/s, `a safetensors file, which holds only weights. ${EXPORT}`],
  [/^\x7fELF/, "an ELF file. Name the model's .pte."],
  [/^\x1f\x8b/, "compressed with gzip. Unpack it first."],
  [/^(\xef\xbb\xbf)?\s*<(!doctype|html)/i, "a web page. Download the raw file, not the page that shows it."],
  [/^<{7} /, "a merge conflict. Resolve it, or export the model again."],
];

export function hasProgramIdentifier(bytes: Uint8Array): boolean {
  return Buffer.from(bytes.subarray(4, 8)).toString("latin1") === "ET12";
}

/** Ends the sentence "The model x is ..." for the files that people mistake for a model. */
export function identifyForeignFile(bytes: Uint8Array): string | undefined {
  if (bytes.length === 0) return "empty. Export or download it again.";
  const head = Buffer.from(bytes.subarray(0, 256)).toString("latin1");
  return SIGNATURES.find(([signature]) => signature.test(head))?.[1];
}
