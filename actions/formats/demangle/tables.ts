/** From "code=text" pairs, separated by ";". */
function table(pairs: string): Map<string, string> {
  return new Map(
    pairs.split(/;\s*/).map((pair) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)]),
  );
}

export const BUILTIN_TYPES = table(
  `v=void; w=wchar_t; b=bool; c=char; a=signed char; h=unsigned char; s=short; t=unsigned short; i=int;
  j=unsigned int; l=long; m=unsigned long; x=long long; y=unsigned long long; n=__int128;
  o=unsigned __int128; f=float; d=double; e=long double; g=__float128; z=...; Dh=half; Di=char32_t;
  Ds=char16_t; Du=char8_t; Da=auto; Dc=decltype(auto); Dn=decltype(nullptr); Dd=decimal64;
  De=decimal128; Df=decimal32`,
);

export const LITERAL_SUFFIXES = table("i=; j=u; l=l; m=ul; x=ll; y=ull");

export const UNARY_OPERATORS = table("ps=+; ng=-; ad=&; de=*; co=~; nt=!; pp=++; mm=--");

export const BINARY_OPERATORS = table(
  `pl=+; mi=-; ml=*; dv=/; rm=%; an=&; or=|; eo=^; aS==; pL=+=; mI=-=; mL=*=; dV=/=; rM=%=; aN=&=; oR=|=;
  eO=^=; ls=<<; rs=>>; lS=<<=; rS=>>=; eq===; ne=!=; lt=<; gt=>; le=<=; ge=>=; ss=<=>; aa=&&; oo=||;
  cm=,; pm=->*; pt=->; dt=.`,
);

export const OTHER_OPERATORS = table(
  "nw= new; na= new[]; dl= delete; da= delete[]; cl=(); ix=[]; aw= co_await",
);

export const CASTS = table("sc=static_cast; dc=dynamic_cast; cc=const_cast; rc=reinterpret_cast");

export const STANDARD_NAMES = table(
  "a=std::allocator; b=std::basic_string; s=std::string; i=std::istream; o=std::ostream; d=std::iostream",
);

/** Spelt out before a constructor or a destructor. */
export const FULL_STANDARD_NAMES = table(
  `s=std::basic_string<char, std::char_traits<char>, std::allocator<char> >;
  i=std::basic_istream<char, std::char_traits<char> >; o=std::basic_ostream<char, std::char_traits<char> >;
  d=std::basic_iostream<char, std::char_traits<char> >`,
);

export const TYPE_DATA = table("TV=vtable for ; TT=VTT for ; TI=typeinfo for ; TS=typeinfo name for ");
export const NAME_DATA = table(
  "GV=guard variable for ; TH=TLS init function for ; TW=TLS wrapper function for ",
);
export const THUNKS = table(
  "Th=non-virtual thunk to ; Tv=virtual thunk to ; Tc=covariant return thunk to ; GT=transaction clone for ",
);

export const RUST_ESCAPES = table("$SP$=@; $BP$=*; $RF$=&; $LT$=<; $GT$=>; $LP$=(; $RP$=); $C$=,; ..=::");
