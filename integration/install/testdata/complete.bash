. /usr/share/bash-completion/bash_completion
. "$1"
COMP_LINE=$2 COMP_POINT=${#2}
read -ra COMP_WORDS <<<"${2//:/ : }"
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_swarph_jail
echo "${COMPREPLY[@]}"
