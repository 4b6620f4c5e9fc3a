package jail

import (
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestADirectoryInTheWayInAKeptHome(t *testing.T) {
	op := rig.User(t)
	kept := func(script string) rig.Outcome { return op.Jail("run", "--keep", "--name", "kept", "sh", "-c", script) }
	kept("rm ~/.gitconfig && mkdir ~/.gitconfig && echo work >~/.gitconfig/notes").Want(0)
	kept("true").Want(125, ".gitconfig: is a directory", "swarph-jail gc kept")
	op.Sh("mv ~/.local/state/swarph/jail/homes/kept/home/.gitconfig moved && cat moved/notes").Exactly("work\n")
	kept("true").Want(0)
}
