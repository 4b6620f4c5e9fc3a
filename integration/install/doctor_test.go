package install

import (
	"fmt"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestDoctorKnowsThatLimitsNeedAUsersSystemd(t *testing.T) {
	root, user := rig.Root(t), rig.User(t)
	root.Need("unshare", "setpriv")
	root.Env = user.Env
	root.Sh(fmt.Sprintf(`cd /; unshare --mount sh -ec 'mount -t cgroup2 none /sys/fs/cgroup
		setpriv --reuid %d --regid %d --clear-groups swarph-jail doctor'`, user.UID, user.GID)).
		Want(0, "no  limits", "enable-linger")
}
