package sandbox

import (
	"fmt"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
)

func installProfile(executable string) string {
	const path = "/etc/apparmor.d/swarph-jail"
	return hostile.Quote(executable) + " doctor --apparmor | sudo tee " + path + " >/dev/null && sudo apparmor_parser -r " + path
}

// AppArmorProfile returns a profile that allows the program at path user
// namespaces, and changes nothing else on the host.
func AppArmorProfile(path string) (string, error) {
	if strings.ContainsAny(path, "\"\\*?[]{}^@") || hostile.Escape(path) != path {
		return "", hint.With(fmt.Errorf("AppArmor would read the path %s as a pattern", path), "move the program to a plain path, such as /usr/local/bin")
	}
	return `# Allows swarph-jail the user namespaces that its jails are made of.
abi <abi/4.0>,
include <tunables/global>

profile swarph-jail "` + path + `" flags=(unconfined) {
  userns,

  include if exists <local/swarph-jail>
}
`, nil
}
