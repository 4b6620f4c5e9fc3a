package cache

import (
	"cmp"
	"strings"
)

func (m *Mirrors) readNpm(op Operator) {
	m.set("npm_config_registry", m.keep(cmp.Or(op.Getenv("npm_config_registry"), op.Getenv("NPM_CONFIG_REGISTRY")), ""))
	path := op.path("npm_config_userconfig", op.path("NPM_CONFIG_USERCONFIG", op.Home+"/.npmrc"))
	file := settings(readText(path))
	for _, key := range sortedKeys(file) {
		if key != "registry" && (key[0] != '@' || !strings.HasSuffix(key, ":registry")) {
			continue
		}
		value, _, _ := strings.Cut(file[key], " ") // a comment may follow
		if address := m.keep(strings.Trim(value, `"'`), path); address != "" {
			m.Npmrc = append(m.Npmrc, key+"="+address+"\n"...)
		}
	}
}
