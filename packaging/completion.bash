# Completion of gangway for bash. Commands and options come from --help, and jobs and nodes from the pool.

_gangway_commands() {
  "$@" --help 2>/dev/null | awk '/^Usage:/ && !/ COMMAND \[OPTIONS\]$/ { exit } /^  [a-z]/ { print $1 }'
}

# _gangway_values ATTRIBUTE COMMAND...: its values in the command's JSON.
_gangway_values() {
  timeout 2 "${@:2}" --json 2>/dev/null | grep -oE "\"$1\": ?\"?[[:alnum:]._-]+" | sed -E 's/^[^:]*: ?"?//' | uniq
}

_gangway() {
  local current=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[0]/#\~/$HOME}") word choices
  choices=$(_gangway_commands "${command[@]}")
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [ "$word" != -- ] || return 0
    if [ -n "$choices" ] && grep -qxF -- "$word" <<<"$choices"; then
      command+=("$word")
      choices=$(_gangway_commands "${command[@]}")
    fi
  done
  if [[ $current == -* ]]; then
    choices=$("${command[@]}" --help 2>/dev/null | grep -oE '^  -[^ ]+( -[^ ]+)*' | grep -oE -- '--[a-z0-9-]+')
  else
    case ${command[1]:-} in
      wait | logs | exec | signal | rm | hold | release | edit | why) choices=$(_gangway_values ClusterId "${command[0]}" q --attributes ClusterId) ;;
      drain | resume | reserve | topology) choices=$(_gangway_values Machine "${command[0]}" status) ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _gangway gangway
