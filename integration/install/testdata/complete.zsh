# zsh completes only in its line editor, so this types the line and a tab.
zmodload zsh/zpty
zpty editor zsh -f -i
zpty -w editor "fpath=(${1:h} \$fpath); autoload compinit; compinit -u -D; bindkey -e; echo READ''Y"
zpty -r editor ignored '*READY*'
zpty -w editor "$2"$'\t\C-a'"print -r BEG''IN "$'\C-e'" E''ND"
zpty -r editor line '*BEGIN*END*'
print -r -- ${line##*BEGIN}
