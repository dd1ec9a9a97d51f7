"""`turnctl completion`.

Each script hands its line back to this command, whose answer is a kind (plain, file or dir) and then a word
and its meaning on each line. Click's own scripts show no meanings in bash, and break at the colon of `s2:3`.
"""

import click

from turnctl.invocation import Invocation, command

_SCRIPTS = {
    "bash": r"""_turnctl() {
    local line=${COMP_LINE:0:COMP_POINT} kind word meaning
    local typed=${line##*[[:space:]]} words=() rows=()
    # Bash replaces only what follows the last colon or equals sign.
    local settled=${typed%"$2"}
    {
        read -r kind
        while IFS=$'\t' read -r word meaning; do
            words+=("${word#"$settled"}")
            printf -v word '%-10s %s' "${word#"$settled"}" "$meaning"
            rows+=("${word:0:${COLUMNS:-80}-2}")
        done
    } < <(command turnctl completion bash --line="$line" 2>/dev/null)
    COMPREPLY=("${words[@]}")
    case $kind in
        file) compopt -o default 2>/dev/null ;;
        dir) compopt -o dirnames 2>/dev/null ;;
        # Meanings are for when bash lists the words, not for when it inserts one.
        *) if ((${#words[@]} > 1)) && [[ $COMP_TYPE =~ 33|63|64 ]]; then COMPREPLY=("${rows[@]}"); fi ;;
    esac
}
complete -o nosort -F _turnctl turnctl 2>/dev/null || complete -o default -F _turnctl turnctl""",
    "zsh": r"""#compdef turnctl
_turnctl() {
    local -a answer offers rows
    local row
    answer=("${(@f)$(command turnctl completion zsh --line="${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)}")
    case $answer[1] in
        file) _files ;;
        dir) _files -/ ;;
        *)
            for row in "${(@)answer[2,-1]}"; do
                offers+=("${row%%$'\t'*}")
                printf -v row '%-10s %s' "$offers[-1]" "${row#*$'\t'}"
                rows+=("${row[1,COLUMNS-2]}")
            done
            # Not _describe, which sorts the words as soon as two have the same meaning.
            compadd -V turnctl -l -d rows -a offers
            ;;
    esac
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
    _turnctl "$@"
else
    (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
    compdef _turnctl turnctl
fi""",
    "fish": r"""function __turnctl_complete
    set -l line (commandline --current-process --cut-at-cursor | string collect)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l answer (command turnctl completion fish --line="$line" 2>/dev/null)
    switch "$answer[1]"
        case file
            __fish_complete_path "$typed"
        case dir
            __fish_complete_directories "$typed"
        case plain
            string join \n -- $answer[2..]
    end
end
complete --command turnctl --erase
complete --command turnctl --no-files --keep-order --arguments '(__turnctl_complete)'""",
}


@command()
@click.argument("shell", metavar="SHELL", type=click.Choice(list(_SCRIPTS)))
@click.option("--line", hidden=True)
def completion(invocation: Invocation, shell: str, line: str | None) -> None:
    """Print a completion script for bash, zsh or fish.

    It completes commands, options, sessions, and turn numbers with their prompts.

    \b
    In ~/.bashrc:                   eval "$(turnctl completion bash)"
    In ~/.zshrc:                    eval "$(turnctl completion zsh)"
    In ~/.config/fish/config.fish:  turnctl completion fish | source
    """
    if line is None:
        invocation.output.lines([_SCRIPTS[shell]])
        return
    from turnctl.cli import turnctl
    from turnctl.completing import complete

    kind, offers = complete(turnctl, line)
    invocation.output.lines([kind, *map("\t".join, offers)])
