package cache

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yarnConfig is all that a jail's copy of the settings of Yarn 2 and later holds.
type yarnConfig struct {
	yarnScope     `yaml:",inline"`
	Scopes        map[string]yarnScope `yaml:"npmScopes,omitempty"`
	PlainHosts    []string             `yaml:"unsafeHttpWhitelist,omitempty"`
	EnableScripts *bool                `yaml:"enableScripts,omitempty"`
}

type yarnScope struct {
	Registry string `yaml:"npmRegistryServer,omitempty"`
}

func (m *Mirrors) readYarn(op Operator) {
	const variable = "YARN_NPM_REGISTRY_SERVER"
	for _, name := range []string{"YARN_REGISTRY", variable} {
		m.set(name, m.addSource(op.getenv(name), Unusable{Name: name, Variable: name}))
	}
	m.readYarn1(op)

	const name = ".yarnrc.yml"
	file := op.Home + "/" + name
	text := readText(file)
	if text == "" {
		return
	}
	from := Unusable{"Yarn's registry", file, variable}
	var config yarnConfig
	if yaml.Unmarshal([]byte(text), &config) != nil {
		m.Unusable = append(m.Unusable, from)
		return
	}
	clean := func(s yarnScope) yarnScope {
		return yarnScope{m.addSource(expand(s.Registry, func(name string) string { return op.variable(name, file) }), from)}
	}
	config.yarnScope = clean(config.yarnScope)
	for _, scope := range sortedKeys(config.Scopes) {
		config.Scopes[scope] = clean(config.Scopes[scope])
	}
	data, _ := yaml.Marshal(config) // strings and truth values always encode
	m.addFile("Yarn", name, data)
}

// readYarn1 reads lines such as: registry "https://a.example".
func (m *Mirrors) readYarn1(op Operator) {
	file := op.Home + "/" + yarn1File
	var kept []byte
	for line := range strings.Lines(readText(file)) {
		words := strings.Fields(strings.ReplaceAll(line, `"`, " "))
		if len(words) < 2 || npmKey(words[0]) == "" {
			continue
		}
		value := words[1]
		if strings.HasSuffix(words[0], "registry") {
			value = m.addSource(expand(value, func(name string) string { return op.variable(name, file) }), Unusable{"Yarn's " + words[0], file, "YARN_REGISTRY"})
			kept = fmt.Appendf(kept, "%q %q\n", words[0], value)
		} else if value == "true" || value == "false" {
			kept = fmt.Appendln(kept, words[0], value)
		}
	}
	m.addFile("Yarn", yarn1File, kept)
}
