package main

import (
	"fmt"
	"strings"
)

// quote makes one word of text, in a way that bash, zsh and fish all read.
func quote(text string) string {
	return "'" + strings.NewReplacer("'", `'\''`, `\`, `'\\'`).Replace(text) + "'"
}

const bashFrame = `# Completions for swarph-jail, made from its --help.

# _swarph_jail_describe PATH sets flags and operands for a command.
_swarph_jail_describe() {
	case $1 in
%s	esac
}

_swarph_jail() {
	local cur=${COMP_WORDS[COMP_CWORD]} path= operands pending= word i
	local -A flags
	_swarph_jail_describe ''
	for ((i = 1; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $operands == -c && -z $pending && $word != -* && ($word != [=:] && ${COMP_WORDS[i - 1]} != [=:]) ]] &&
			declare -F _command_offset >/dev/null; then
			_command_offset "$i"
			return
		elif ((i == COMP_CWORD)); then
			break
		elif [[ -n $pending ]]; then
			[[ $word == = ]] || pending=
		elif [[ $word == -* ]]; then
			pending=${flags[$word]-}
		elif [[ $operands == -W* ]]; then
			path+=${path:+ }$word
			_swarph_jail_describe "$path"
		fi
	done
	[[ $cur != = ]] || cur=
	if [[ -z $pending && $cur == -* ]]; then
		pending="-W ${!flags[*]} --help"
	fi
	word=${pending:-$operands}
	[[ $word != -[fd] ]] || compopt -o filenames 2>/dev/null
	case $word in
	-W*) mapfile -t COMPREPLY < <(compgen -W "${word#-W}" -- "$cur") ;;
	*) mapfile -t COMPREPLY < <(compgen "$word" -- "$cur") ;;
	esac
}

complete -F _swarph_jail swarph-jail
`

func bash(top *command) string {
	action := func(k kind, values []string) string {
		return quote(map[kind]string{anything: "-W", files: "-f", directories: "-d", users: "-u", program: "-c", choices: "-W " + strings.Join(values, " ")}[k])
	}
	var cases strings.Builder
	for _, c := range top.all() {
		var names, flags []string
		for _, sub := range c.commands {
			names = append(names, sub.name())
		}
		for _, o := range c.flags {
			takes := "''"
			if o.value != "" {
				takes = action(o.kind(), o.choices())
			}
			flags = append(flags, "["+o.name+"]="+takes)
		}
		fmt.Fprintf(&cases, "\t%s) operands=%s flags=(%s) ;;\n", quote(c.words()), action(c.operands(), names), strings.Join(flags, " "))
	}
	return fmt.Sprintf(bashFrame, &cases)
}

func zsh(top *command) string {
	function := func(c *command) string { return strings.Join(append([]string{"_swarph-jail"}, c.path...), "_") }
	actions := map[kind]string{anything: " ", files: "_files", directories: "_files -/", users: "_users"}
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`).Replace
	var b strings.Builder
	b.WriteString("#compdef swarph-jail\n# Completions for swarph-jail, made from its --help.\n")
	for _, c := range top.all() {
		fmt.Fprintf(&b, "\n%s() {\n", function(c))
		if len(c.commands) > 0 {
			b.WriteString("\tlocal -a list=(\n")
			for _, sub := range c.commands {
				fmt.Fprintf(&b, "\t\t%s\n", quote(sub.name()+":"+sub.summary))
			}
			fmt.Fprintf(&b, "\t)\n\tif ((CURRENT == 2)); then\n\t\t_describe command list\n\telse\n"+
				"\t\tshift words\n\t\t((CURRENT--))\n\t\t_call_function _ %s_$words[1]\n\tfi\n}\n", function(c))
			continue
		}
		b.WriteString("\t_arguments -S")
		operands := "*: :"
		switch k := c.operands(); k {
		case program:
			b.WriteString(" -A '-*'")
			operands = "*:::command:_normal"
		case files, directories:
			operands += actions[k]
		default:
			operands += "()"
		}
		for _, o := range c.flags {
			spec := "*" + o.name + "[" + escape(o.text) + "]"
			if o.value != "" {
				actions[choices] = "(" + strings.Join(o.choices(), " ") + ")"
				spec = "*" + o.name + "=[" + escape(o.text) + "]:" + escape(o.value) + ":" + actions[o.kind()]
			}
			fmt.Fprintf(&b, " \\\n\t\t%s", quote(spec))
		}
		fmt.Fprintf(&b, " \\\n\t\t%s\n}\n", quote(operands))
	}
	b.WriteString("\n_swarph-jail \"$@\"\n")
	return b.String()
}

const fishFrame = `# Completions for swarph-jail, made from its --help.

# Succeeds if the words typed after swarph-jail begin with the arguments.
function __swarph_jail_in
	set -l typed (commandline -opc)[2..]
	string match -q -- "$argv *" "$typed "
end

# Succeeds if the words typed after swarph-jail are the arguments.
function __swarph_jail_at
	set -l typed (commandline -opc)[2..]
	test "$typed" = "$argv"
end

complete -c swarph-jail -f
`

func fish(top *command) string {
	actions := map[kind]string{
		files: "-F", directories: "-a '(__fish_complete_directories)'", users: "-a '(__fish_complete_users)'",
	}
	var b strings.Builder
	b.WriteString(fishFrame)
	rule := func(test string, c *command, rest string) {
		fmt.Fprintf(&b, "complete -c swarph-jail -n %s %s\n", quote("__swarph_jail_"+test+" "+c.words()), rest)
	}
	for _, c := range top.all() {
		for _, sub := range c.commands {
			rule("at", c, "-a "+sub.name()+" -d "+quote(sub.summary))
		}
		var valued []string
		for _, o := range c.flags {
			spec := "-o " + o.name[1:]
			if long, ok := strings.CutPrefix(o.name, "--"); ok {
				spec = "-l " + long
			}
			if o.value != "" {
				valued = append(valued, o.name)
				actions[choices] = "-a " + quote(strings.Join(o.choices(), " "))
				takes := " -x "
				if o.kind() == files {
					takes = " -r "
				}
				spec += takes + actions[o.kind()]
			}
			rule("in", c, spec+" -d "+quote(o.text))
		}
		switch k := c.operands(); k {
		case program:
			// Without the dash, fish takes our flags for its function's own.
			rule("in", c, "-a "+quote(fmt.Sprintf("(__fish_complete_subcommand --fcs-skip=%d - %s)", 1+len(c.path), strings.Join(valued, " "))))
		case files, directories:
			rule("in", c, actions[k])
		}
	}
	return b.String()
}
