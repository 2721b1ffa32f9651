// Builds a std::visit visitor from lambdas.
#pragma once

namespace gangway {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace gangway
