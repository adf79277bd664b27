// Calls a name from Python.
//
// The frontend lists the parameters of each overload. A *plan* converts the arguments for one of
// them, and the cheapest plan that compiles is taken. The call itself is ordinary C++ with
// arguments of those types, so it is Clang that deduces, ranks the proxies, and makes the final
// choice.
//
// The layers of a call are marked for inlining, since a first call waits for the optimiser.

#pragma once

#include <livecxx/python/arguments.hpp>

namespace __livecxx::py {

/// What to make of the result of a call.
enum class result {
  value,
  made,     ///< A proxy, even of a container.
  constant, ///< The same, read-only.
  place,    ///< A reference is a place, since Python can make the call again.
  target,   ///< One more argument follows the others, and is assigned to it.
};

template <class T> T implicitly(T value) { return value; }

template <class T> handle keep(T &&value) { return own(::new T(std::move(value)), false); }

template <class Holder, class T> bool contains(Holder &, T &) { return false; }
template <class Whole, passing How, class T>
bool contains(by_reference<Whole, How> &held, T &part) {
  const auto start = reinterpret_cast<std::size_t>(__builtin_addressof(held.whole));
  return reinterpret_cast<std::size_t>(__builtin_addressof(part)) - start < sizeof(Whole);
}

/// A reference is kept only if it lasts as long as an argument does. Otherwise it gives a copy.
template <class T, class... Holders> handle referred(T &found, Holders &...held) {
  int index = -1;
  if constexpr (!__is_pointer(T) && !__is_scalar(T))
    if (((++index, contains(held, found)) || ...) && !is_value<T>)
      return place(found, index);
  return lend(found);
}

template <result Result, class Call, class... Holders>
[[gnu::always_inline, gnu::nodebug]] inline handle finish(Call &call, handle extra,
                                                          Holders &&...held) {
  const auto run = [&] [[gnu::always_inline, gnu::nodebug]] () -> decltype(auto) {
    const unlocked outside;
    return call(held.get()...);
  };
  using R = decltype(run());
  using T = std::remove_reference_t<R>;
  if constexpr (Result == result::target) {
    if constexpr (__is_lvalue_reference(R) && !__is_const(T)) {
      auto value = from<T>(extra);
      put(run(), value);
    } else if constexpr (is_any<R, std::_Bit_reference>) {
      run() = from<bool>(extra);
    } else {
      fail("read_only", "()");
    }
    return none();
  } else if constexpr (__is_void(R)) {
    run();
    return none();
  } else if constexpr (is_any<R, std::_Bit_reference>) {
    return make_bool(run());
  } else if constexpr (__is_lvalue_reference(R) && Result == result::place) {
    return view(run());
  } else if constexpr (__is_lvalue_reference(R)) {
    return referred(run(), held...);
  } else if constexpr (Result == result::made || Result == result::constant) {
    return own(::new T(run()), Result == result::constant);
  } else if constexpr (family_of<T> == family::number) {
    return make_number(run()); // `give` would do, at the cost of three more instances.
  } else if constexpr (is_value<T>) {
    auto &&value = run();
    return give(value);
  } else if constexpr (__is_pointer(T)) {
    return make_element(run(), true);
  } else {
    return own(::new T(run()), Result == result::place);
  }
}

/// Whether a result becomes a proxy that may point into the arguments of its call.
template <class R, result Result> constexpr bool may_borrow() {
  if constexpr (__is_class(R) && Result != result::target && !is_any<R, std::_Bit_reference>)
    return is_value<R> ? Result == result::made && !is_container<R> : true;
  else
    return false;
}

/// Whether the callee sees the memory of a holder, or of an array that the holder keeps.
template <class Holder> constexpr bool is_lent = true;
template <class T, passing How> constexpr bool is_lent<by_reference<T, How>> = false;
template <class P, long Price>
constexpr bool is_lent<by_value<P, Price>> = __is_lvalue_reference(P);

template <bool Deduces, class... Holders> struct plan {
  /// Of two that cost the same, C++ prefers the one that is no template.
  static constexpr long price = (0 + ... + Holders::price) * 2 + Deduces;
  static constexpr bool deduces = Deduces;

  template <class Call> static constexpr bool compiles(...) { return false; }
  template <class Call, class = decltype(some<Call>()(some<Holders>().get()...))>
  static constexpr bool compiles(int) {
    return true;
  }

  template <class... Others> static constexpr bool passes_as(plan<false, Others...> *) {
    return (is_any<bare<decltype(some<Holders>().get())>, bare<decltype(some<Others>().get())>> &&
            ...);
  }

  template <result Result, class Call, std::size_t... Index>
  [[gnu::always_inline, gnu::nodebug]] static handle run(Call &call, handle *given,
                                                         std::index_sequence<Index...>) {
    using R = decltype(call(some<Holders>().get()...));
    if constexpr (may_borrow<R, Result>() && (is_lent<Holders> || ...)) {
      using Held = std::tuple<Holders...>;
      auto *held = ::new Held(given[Index]...);
      ref kept(make_owner(held, [](void *owned) { delete static_cast<Held *>(owned); }));
      return hook("lend", "(NO)", finish<Result>(call, nullptr, std::get<Index>(*held)...),
                  kept.get());
    } else {
      return finish<Result>(call, Result == result::target ? given[sizeof...(Index)] : nullptr,
                            Holders(given[Index])...);
    }
  }
};

template <class Argument, class P> constexpr std::size_t form_count = 0;
template <class Kind, class... Forms>
constexpr std::size_t form_count<argument<Kind, Forms...>, deduced> = sizeof...(Forms);

/// The plans for one overload: one for each form of its deduced arguments.
template <class Signature, class... Arguments> struct plans_for;
template <class... Parameters, class... Arguments>
struct plans_for<void (*)(Parameters...), Arguments...> {
  static constexpr std::size_t forms() {
    long count = 0;
    ((count = most(count, form_count<Arguments, Parameters>)), ...);
    return count;
  }
  template <std::size_t Form>
  using at = plan<(forms() > 0), holder<Arguments, Parameters, Form>...>;
  template <std::size_t... Form> static std::tuple<at<Form>...> *all(std::index_sequence<Form...>);
  using list = decltype(all(std::make_index_sequence<forms() ? forms() : 1>()));
};

template <class... Plans> struct choice {
  static constexpr long count = sizeof...(Plans);
  /// Plans are tried in the order of their keys: by price, and then as they were listed.
  static constexpr long next_key(long after) {
    long best = -1, index = 0;
    for (long price : std::initializer_list<long>{Plans::price...})
      if (long key = price * count + index++; price < never && key > after)
        best = best < 0 ? key : least(best, key);
    return best;
  }

  template <class Call, class Best, class Other> static constexpr bool ties() {
    if constexpr (Best::deduces || Other::price != Best::price || is_any<Best, Other>)
      return false;
    else
      return !Best::passes_as(static_cast<Other *>(nullptr)) && Other::template compiles<Call>(0);
  }

  // A plan is compiled only when its turn comes, since a template's body may not survive it.
  template <result Result, std::size_t Arity, long After = -1, class Call>
  [[gnu::always_inline, gnu::nodebug]] static handle run(Call &call, handle *given) {
    constexpr long key = next_key(After);
    if constexpr (key < 0) {
      fail("mismatch", "(s)", "none");
    } else {
      using Best = __type_pack_element<key % count, Plans...>;
      if constexpr (!Best::template compiles<Call>(0))
        return run<Result, Arity, key>(call, given);
      else if constexpr ((ties<Call, Best, Plans>() || ...))
        fail("mismatch", "(s)", "ambiguous");
      else
        return Best::template run<Result>(call, given, std::make_index_sequence<Arity>());
    }
  }
};

template <class... Plans, class... More>
choice<Plans..., More...> operator+(choice<Plans...>, std::tuple<More...> *);

template <class Signatures, class... Arguments> struct overloads;
template <class... Signatures, class... Arguments>
struct overloads<void(Signatures...), Arguments...>
    : named<decltype((choice<>() + ... +
                      std::declval<typename plans_for<Signatures, Arguments...>::list>()))> {};

/// Only those of the overloads whose parameters are all known.
template <class Signatures> struct without_templates;
template <class... Signatures, class... Arguments>
struct overloads<without_templates<void(Signatures...)>, Arguments...>
    : named<decltype((
          choice<>() + ... +
          std::declval<std::conditional_t<plans_for<Signatures, Arguments...>::forms() == 0,
                                          typename plans_for<Signatures, Arguments...>::list,
                                          std::tuple<> *>>()))> {};

/// The list of one function, given a pointer to it.
template <class R, class... P> named<void(void (*)(P...))> only(R (*)(P...));
template <class R, class C, class... P> named<void(void (*)(deduced, P...))> only(R (C::*)(P...));
template <class R, class C, class... P>
named<void(void (*)(deduced, P...))> only(R (C::*)(P...) const);

/// `Signatures` is `void(void (*)(parameters)...)`, and `call` makes the call if it can compile.
template <result Result, class Signatures, class... Arguments, class Call>
[[gnu::always_inline, gnu::nodebug]] inline handle invoke(handle *given, Call call) {
  using Choice = typename overloads<Signatures, Arguments...>::type;
  static_assert(!is_a<Signatures, without_templates> || Choice::next_key(-1) >= 0);
  return Choice::template run<Result, sizeof...(Arguments)>(call, given);
}

} // namespace __livecxx::py
