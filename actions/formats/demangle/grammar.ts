// The Itanium C++ ABI's mangling, printed as binutils prints it, so that a name is the same whether it
// came from a map or from an ELF. The productions call each other, which is why they share a file.
import type { Cursor } from "./cursor.ts";
import {
  arrayType,
  commaList,
  computed,
  functionName,
  functionType,
  indirect,
  type Node,
  packExpansion,
  qualified,
  sequence,
  show,
  template,
  templateParameter,
  Unreadable,
  word,
} from "./nodes.ts";
import * as tables from "./tables.ts";

function simple(node: Node): Node {
  node.isSimple = true;
  return node;
}

function withoutResult(node: Node): Node {
  node.hasNoResult = true;
  return node;
}

function scoped(prefix: Node, name: Node): Node {
  const node = sequence(prefix, "::", name);
  node.args = name.args;
  node.hasNoResult = name.hasNoResult;
  node.qualifiers = name.qualifiers;
  return node;
}

function qualifiers(cursor: Cursor): string {
  const restrict = cursor.take("r") ? " restrict" : "";
  const volatile = cursor.take("V") ? " volatile" : "";
  return (cursor.take("K") ? " const" : "") + volatile + restrict;
}

function parameters(cursor: Cursor): Node {
  const types: Node[] = [];
  if (!cursor.match(/v(?=[RO]?E|$)/y)) {
    do types.push(type(cursor));
    while (!/^([RO]?E|$)/.test(cursor.peek(2)));
  }
  return commaList(types);
}

function operatorName(cursor: Cursor): Node {
  if (cursor.take("cv")) return withoutResult(sequence("operator ", type(cursor)));
  if (cursor.take("li")) return word(`operator"" ${cursor.identifier()}`);
  const sign =
    cursor.lookUp(tables.BINARY_OPERATORS, 2) ??
    cursor.lookUp(tables.UNARY_OPERATORS, 2) ??
    cursor.lookUp(tables.OTHER_OPERATORS, 2);
  if (sign === undefined) throw new Unreadable();
  return word(`operator${sign}`);
}

function untaggedName(cursor: Cursor): Node {
  cursor.take("L");
  if (cursor.isAtDigit()) {
    const name = cursor.identifier();
    cursor.lastName = name;
    return simple(word(name.startsWith("_GLOBAL__N") ? "(anonymous namespace)" : name));
  }
  const special = cursor.match(/CI?\d|D\d/y);
  if (special) {
    if (special.startsWith("CI")) type(cursor);
    return withoutResult(word((special.startsWith("D") ? "~" : "") + cursor.lastName));
  }
  if (cursor.take("Ut")) return word(`{unnamed type#${cursor.index(10) + 1}}`);
  if (!cursor.take("Ul")) return operatorName(cursor);
  const list = parameters(cursor);
  cursor.expect("E");
  const number = cursor.index(10) + 1;
  return computed((scope) => `{lambda(${show(list, { ...scope, inLambda: true })})#${number}}`);
}

function unqualifiedName(cursor: Cursor): Node {
  const isInternal = cursor.peek() === "L";
  let name = untaggedName(cursor);
  if (isInternal) cursor.match(/_\d|__\d+_/y);
  while (cursor.take("B")) {
    const tagged = sequence(name, `[abi:${cursor.identifier()}]`);
    name = name.hasNoResult ? withoutResult(tagged) : tagged;
  }
  return name;
}

function substitution(cursor: Cursor): Node {
  cursor.expect("S");
  const isSpeltOut = /^[siod][CD]\d/.test(cursor.peek(3));
  const standard = cursor.lookUp(isSpeltOut ? tables.FULL_STANDARD_NAMES : tables.STANDARD_NAMES, 1);
  if (standard !== undefined) cursor.lastName = /std::(\w+)/.exec(standard)?.[1] ?? "";
  const found = standard === undefined ? cursor.substitutions[cursor.index(36)] : word(standard);
  if (!found) throw new Unreadable();
  return found;
}

function templateArgument(cursor: Cursor): Node {
  if (cursor.peek() === "L") return expression(cursor);
  if (cursor.match(/[JI]/y)) {
    const items = cursor.list(templateArgument);
    return Object.assign(commaList(items), { items });
  }
  if (!cursor.take("X")) return type(cursor);
  const value = expression(cursor);
  cursor.expect("E");
  return value;
}

function withArguments(cursor: Cursor, name: Node): Node {
  if (!cursor.take("I")) return name;
  const { lastName } = cursor;
  const args = cursor.list(templateArgument);
  cursor.lastName = lastName;
  return template(name, args);
}

function nestedName(cursor: Cursor): Node {
  const suffix = qualifiers(cursor) + (cursor.take("R") ? " &" : cursor.take("O") ? " &&" : "");
  let name: Node | undefined;
  while (!cursor.take("E")) {
    const code = cursor.peek(2);
    if (cursor.take("M")) continue;
    if (!name && code.startsWith("S")) {
      name = cursor.take("St") ? word("std") : substitution(cursor);
      continue;
    }
    if (name)
      name = code.startsWith("I") ? withArguments(cursor, name) : scoped(name, unqualifiedName(cursor));
    else if (cursor.take("T")) name = templateParameter(cursor.index(10));
    else name = /^D[tT]/.test(code) ? type(cursor) : unqualifiedName(cursor);
    if (cursor.peek() !== "E") cursor.remember(name);
  }
  if (!name) throw new Unreadable();
  name.qualifiers = suffix;
  name.isSimple = name.args === undefined;
  return name;
}

function localName(cursor: Cursor): Node {
  const owner = encoding(cursor, false);
  cursor.expect("E");
  const place = cursor.take("d") ? sequence(owner, `::{default arg#${cursor.index(10) + 1}}`) : owner;
  const entity = cursor.take("s") ? word("string literal") : name(cursor);
  cursor.match(/__\d+_|_\d+/y);
  return scoped(place, entity);
}

function name(cursor: Cursor): Node {
  if (cursor.take("N")) return cursor.nested(nestedName);
  if (cursor.take("Z")) return cursor.nested(localName);
  const isStandard = cursor.take("St");
  if (!isStandard && cursor.peek() === "S") return withArguments(cursor, substitution(cursor));
  const plain = isStandard ? scoped(word("std"), unqualifiedName(cursor)) : unqualifiedName(cursor);
  return cursor.peek() === "I" ? withArguments(cursor, cursor.remember(plain)) : plain;
}

function functionSignature(cursor: Cursor): Node {
  const exceptions = cursor.take("Do") ? " noexcept" : "";
  cursor.match(/FY?/y);
  const [result, list] = [type(cursor), parameters(cursor)];
  const reference = cursor.take("R") ? " &" : cursor.take("O") ? " &&" : "";
  cursor.expect("E");
  return functionType(result, list, reference + exceptions);
}

function compoundType(cursor: Cursor): Node {
  if (cursor.isAtDigit() || cursor.peek() === "N") return name(cursor);
  const suffix = qualifiers(cursor);
  const isFunction = /^(F|Do)/.test(cursor.peek(2));
  if (suffix) return qualified(isFunction ? functionSignature(cursor) : type(cursor), suffix);
  if (isFunction) return functionSignature(cursor);
  const code = cursor.match(/[PROCAMTu]|D[ptTv]/y);
  switch (code) {
    case "P":
    case "R":
    case "O":
      return indirect(type(cursor), word({ P: "*", R: "&", O: "&&" }[code]));
    case "C":
      return sequence(type(cursor), " _Complex");
    case "A":
    case "Dv": {
      const length = /[\d_]/.test(cursor.peek()) ? word(cursor.match(/\d*/y)) : expression(cursor);
      cursor.expect("_");
      return code === "A"
        ? arrayType(type(cursor), length)
        : sequence(type(cursor), " __vector(", length, ")");
    }
    case "M": {
      const owner = type(cursor);
      return indirect(type(cursor), sequence(owner, "::*"));
    }
    case "T": {
      const parameter = templateParameter(cursor.index(10));
      return cursor.peek() === "I" ? withArguments(cursor, cursor.remember(parameter)) : parameter;
    }
    case "u":
      return word(cursor.identifier());
    case "Dp":
      return packExpansion(type(cursor));
    case "Dt":
    case "DT":
      return sequence("decltype (", ...cursor.list(expression), ")");
    default:
      return name(cursor);
  }
}

function type(cursor: Cursor): Node {
  const builtin = cursor.lookUp(tables.BUILTIN_TYPES, 1) ?? cursor.lookUp(tables.BUILTIN_TYPES, 2);
  if (builtin !== undefined) return word(builtin);
  const float = cursor.match(/DF\d+[_x]/y);
  if (float) return word(`_Float${float.slice(2).replace("_", "")}`);
  if (!/^S[^t]/.test(cursor.peek(2))) return cursor.remember(cursor.nested(compoundType));
  const known = substitution(cursor);
  return cursor.peek() === "I" ? cursor.remember(withArguments(cursor, known)) : known;
}

function literal(cursor: Cursor): Node {
  let value: Node;
  if (cursor.match(/_?Z/y)) {
    value = encoding(cursor, true);
  } else {
    const code = cursor.peek();
    const kind = type(cursor);
    const digits = cursor.match(/[^E]*/y).replace(/^n/, "-");
    const suffix = tables.LITERAL_SUFFIXES.get(code);
    if (code === "b") value = word(digits === "0" ? "false" : "true");
    else if (suffix !== undefined) value = word(digits + suffix);
    else
      value = digits === "" ? kind : sequence("(", kind, `)${/[fde]/.test(code) ? `[${digits}]` : digits}`);
  }
  cursor.expect("E");
  return value;
}

function operand(cursor: Cursor): Node {
  const value = expression(cursor);
  if (value.bareName) return value.bareName;
  return value.isSimple ? value : sequence("(", value, ")");
}

function dependentName(cursor: Cursor): Node {
  const part = (): Node => withArguments(cursor, unqualifiedName(cursor));
  if (!cursor.isAtDigit()) {
    const owner = type(cursor);
    return withArguments(cursor, simple(sequence(owner, "::", unqualifiedName(cursor))));
  }
  const owners = cursor.list(part).flatMap((owner) => [owner, "::"]);
  return withArguments(cursor, simple(sequence(...owners, unqualifiedName(cursor))));
}

function compoundExpression(cursor: Cursor): Node {
  if (cursor.take("L")) return literal(cursor);
  if (cursor.take("T")) return templateParameter(cursor.index(10));
  if (cursor.take("sr")) return dependentName(cursor);
  if (cursor.take("sp")) return packExpansion(expression(cursor));
  if (cursor.take("fpT")) return simple(word("this"));
  if (cursor.take("fp")) return simple(word(`{parm#${cursor.index(10) + 1}}`));
  if (cursor.take("st")) return sequence("sizeof (", type(cursor), ")");
  if (cursor.take("sz")) return sequence("sizeof ", operand(cursor));
  if (cursor.take("sZ")) return sequence("sizeof...(", expression(cursor), ")");
  if (cursor.take("cl")) return sequence(operand(cursor), "(", commaList(cursor.list(expression)), ")");
  if (cursor.take("tl")) return sequence(type(cursor), "{", commaList(cursor.list(expression)), "}");
  if (cursor.take("qu")) return sequence(operand(cursor), "?", operand(cursor), " : ", operand(cursor));
  if (cursor.take("ix")) return sequence(operand(cursor), "[", expression(cursor), "]");
  if (cursor.take("cv"))
    return sequence(
      "(",
      type(cursor),
      ")",
      cursor.take("_") ? sequence("(", commaList(cursor.list(expression)), ")") : operand(cursor),
    );
  const cast = cursor.lookUp(tables.CASTS, 2);
  if (cast) return sequence(`${cast}<`, type(cursor), ">(", expression(cursor), ")");
  const unary = cursor.lookUp(tables.UNARY_OPERATORS, 2);
  if (unary) return sequence(unary, operand(cursor));
  const binary = cursor.lookUp(tables.BINARY_OPERATORS, 2);
  if (binary === ">") return sequence("(", operand(cursor), ">", operand(cursor), ")");
  if (binary) return sequence(operand(cursor), binary, operand(cursor));
  cursor.take("on");
  return withArguments(cursor, unqualifiedName(cursor));
}

function expression(cursor: Cursor): Node {
  return cursor.nested(compoundExpression);
}

function specialName(cursor: Cursor): Node {
  const ofType = cursor.lookUp(tables.TYPE_DATA, 2);
  if (ofType) return sequence(ofType, type(cursor));
  const ofName = cursor.lookUp(tables.NAME_DATA, 2);
  if (ofName) return sequence(ofName, name(cursor));
  if (cursor.take("GR")) {
    const owner = name(cursor);
    return sequence(`reference temporary #${cursor.index(36)} for `, owner);
  }
  if (cursor.take("TC")) {
    const derived = type(cursor);
    cursor.index(10);
    return sequence("construction vtable for ", type(cursor), "-in-", derived);
  }
  const thunk = tables.THUNKS.get(cursor.peek(2));
  if (!thunk || !cursor.match(/GTt|Tc?([hv](n?\d+_){1,2}){1,2}/y)) throw new Unreadable();
  return sequence(thunk, encoding(cursor, true));
}

/** A function or a variable. One that encloses a local name is shown without its result. */
export function encoding(cursor: Cursor, showsResult: boolean): Node {
  if (/[TG]/.test(cursor.peek())) return cursor.nested(specialName);
  const subject = name(cursor);
  if (/^E?$/.test(cursor.peek())) return subject;
  const result = subject.args && !subject.hasNoResult ? type(cursor) : undefined;
  const whole = functionName(subject, showsResult ? result : undefined, parameters(cursor));
  if (subject.qualifiers === "" && !subject.args) whole.bareName = subject;
  return whole;
}
