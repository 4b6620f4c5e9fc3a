package main

import (
	_ "embed"
	"fmt"
	"strings"
)

//go:embed swarph-jail.1.in
var manFrame string

func manPage(top *command) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, `"`, `\(dq`, "'", `\(aq`, "~", `\(ti`).Replace
	var b strings.Builder
	for _, c := range top.all() {
		if len(c.commands) > 0 {
			continue
		}
		fmt.Fprintf(&b, ".SS \"%s\"\n\\&%s.\n", escape(c.usage), escape(strings.ToUpper(c.summary[:1])+c.summary[1:]))
		for _, o := range c.flags {
			fmt.Fprintf(&b, ".TP\n\\fB%s\\fI %s\\fR\n\\&%s\n", escape(o.name), escape(o.value), escape(o.text))
		}
	}
	return strings.Replace(manFrame, "@COMMANDS@\n", b.String(), 1)
}
