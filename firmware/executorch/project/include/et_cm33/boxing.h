// Calls a kernel with the values that the interpreter holds. The kernel's own signature says how to
// convert them, so no schema and no code generator are needed.
#pragma once

#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/kernel/kernel_runtime_context.h>
#include <executorch/runtime/kernel/operator_registry.h>

#include <optional>
#include <type_traits>
#include <utility>

namespace et_cm33 {

using executorch::runtime::EValue;
using Context = executorch::runtime::KernelRuntimeContext;
// The arguments in order, and then the place for the result.
using Stack = executorch::runtime::Span<EValue*>;

template <typename Type>
struct Unbox {
  static decltype(auto) from(EValue& value) { return value.to<Type>(); }
};

template <typename Type>
struct Unbox<std::optional<Type>> {
  static std::optional<Type> from(EValue& value) { return value.toOptional<Type>(); }
};

template <typename Result, typename... Parameters, size_t... Index>
[[gnu::always_inline]] inline Result call_unboxed(Result (*kernel)(Context&, Parameters...),
                                                  Context& context, Stack stack,
                                                  std::index_sequence<Index...>) {
  return kernel(context, Unbox<std::decay_t<Parameters>>::from(*stack[Index])...);
}

// Of a kernel's overloads, this takes the one with a context.
template <typename Result, typename... Parameters>
[[gnu::always_inline]] inline void call(Result (*kernel)(Context&, Parameters...), Context& context,
                                        Stack stack) {
  constexpr size_t count = sizeof...(Parameters);
  if (stack.size() != count + 1) {
    ET_LOG(Error, "The kernel takes %u values, and the model passes %u", unsigned{count + 1},
           static_cast<unsigned>(stack.size()));
    context.fail(executorch::runtime::Error::InvalidProgram);
    return;
  }
  constexpr auto indices = std::make_index_sequence<count>{};
  if constexpr (std::is_same_v<std::decay_t<Result>, executorch::aten::Tensor>) {
    Result result = call_unboxed(kernel, context, stack, indices);
    // An "out" operator's result is its last argument already.
    if (stack[count] != stack[count - 1]) *stack[count] = EValue(result);
  } else {
    // Several results are all written through "out" arguments.
    call_unboxed(kernel, context, stack, indices);
  }
}

template <typename... Parameters, size_t... Index>
[[gnu::always_inline]] inline bool call_own(bool (*kernel)(Parameters...), Stack stack,
                                            std::index_sequence<Index...>) {
  return kernel(Unbox<std::decay_t<Parameters>>::from(*stack[Index])...);
}

// A kernel of ours takes no context, and returns false for arguments that it does not handle.
template <typename... Parameters>
[[gnu::always_inline]] inline bool call_own(bool (*kernel)(Parameters...), Stack stack) {
  constexpr size_t count = sizeof...(Parameters);
  if (stack.size() != count + 1 || !call_own(kernel, stack, std::make_index_sequence<count>{}))
    return false;
  if (stack[count]->isTensor() && stack[count] != stack[count - 1])
    *stack[count] = *stack[count - 1];
  return true;
}

inline void refuse(Context& context) {
  ET_LOG(Error, "The kernel is not built for these dtypes, or the arguments do not fit each other");
  context.fail(executorch::runtime::Error::InvalidArgument);
}

}  // namespace et_cm33
