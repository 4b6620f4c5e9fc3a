source $argv[1]
complete --do-complete $argv[2] | cut -f 1
