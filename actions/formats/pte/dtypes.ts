/** ExecuTorch's scalar types under PyTorch's names. `code` and `cppName` are those of its ScalarType. */
export const DTYPES = {
  uint8: { code: 0, bytes: 1, cppName: "Byte" },
  int8: { code: 1, bytes: 1, cppName: "Char" },
  int16: { code: 2, bytes: 2, cppName: "Short" },
  int32: { code: 3, bytes: 4, cppName: "Int" },
  int64: { code: 4, bytes: 8, cppName: "Long" },
  float16: { code: 5, bytes: 2, cppName: "Half" },
  float32: { code: 6, bytes: 4, cppName: "Float" },
  float64: { code: 7, bytes: 8, cppName: "Double" },
  complex32: { code: 8, bytes: 4, cppName: "ComplexHalf" },
  complex64: { code: 9, bytes: 8, cppName: "ComplexFloat" },
  complex128: { code: 10, bytes: 16, cppName: "ComplexDouble" },
  bool: { code: 11, bytes: 1, cppName: "Bool" },
  qint8: { code: 12, bytes: 1, cppName: "QInt8" },
  quint8: { code: 13, bytes: 1, cppName: "QUInt8" },
  qint32: { code: 14, bytes: 4, cppName: "QInt32" },
  bfloat16: { code: 15, bytes: 2, cppName: "BFloat16" },
  quint4x2: { code: 16, bytes: 1, cppName: "QUInt4x2" },
  quint2x4: { code: 17, bytes: 1, cppName: "QUInt2x4" },
  bits16: { code: 22, bytes: 2, cppName: "Bits16" },
  float8_e5m2: { code: 23, bytes: 1, cppName: "Float8_e5m2" },
  float8_e4m3fn: { code: 24, bytes: 1, cppName: "Float8_e4m3fn" },
  float8_e5m2fnuz: { code: 25, bytes: 1, cppName: "Float8_e5m2fnuz" },
  float8_e4m3fnuz: { code: 26, bytes: 1, cppName: "Float8_e4m3fnuz" },
  uint16: { code: 27, bytes: 2, cppName: "UInt16" },
  uint32: { code: 28, bytes: 4, cppName: "UInt32" },
  uint64: { code: 29, bytes: 8, cppName: "UInt64" },
} as const;

export type Dtype = keyof typeof DTYPES;

const BY_CODE = new Map<number, Dtype>(
  Object.entries(DTYPES).map(([name, { code }]) => [code, name as Dtype]),
);

export function dtypeOfCode(code: number): Dtype | undefined {
  return BY_CODE.get(code);
}
