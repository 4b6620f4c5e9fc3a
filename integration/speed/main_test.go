// Package speed compares a launch with other sandboxes', and soaks the launcher.
package speed

import (
	"os"
	"slices"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// inRepository runs bench as root and as a user, in a small repository.
func inRepository(b *testing.B, bench func(*testing.B, *rig.Operator)) {
	b.Run("root", func(b *testing.B) { bench(b, withRepository(rig.Root(b))) })
	b.Run("user", func(b *testing.B) { bench(b, withRepository(rig.User(b))) })
}

func withRepository(op *rig.Operator) *rig.Operator {
	op.Need("git")
	op.Write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
	op.Write("go.mod", "module small\n\ngo 1.22\n")
	op.Write("main.go", "package main\n\nimport \"fmt\"\n\nfunc main() { fmt.Println() }\n")
	op.Write("docs/README.md", "small\n")
	op.Sh("git init -q && git add . && git commit -qm start").Want(0)
	return op
}

func launch(op *rig.Operator, flags ...string) func() {
	args := slices.Concat([]string{"run"}, flags, []string{"true"})
	return func() { rig.Must(op.T, op.Command(rig.Binary(), args...)) }
}
