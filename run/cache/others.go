package cache

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A sourcesFile is the file in which a tool keeps its registries, beside its logins.
type sourcesFile struct {
	tool string
	// programs use it. With none of them on PATH, a bad file refuses no launch.
	programs string
	// path is where the jail's tool looks, in HOME.
	path string
	// pick returns a file with only the registries in text, each passed through clean.
	pick func(text string, clean func(address string) string) ([]byte, error)
	// read finds the operator's files.
	read func(*Mirrors, Operator, sourcesFile)
}

func sourcesFiles() []sourcesFile {
	return []sourcesFile{
		{"RubyGems", "gem", ".gemrc", pickGemSources, (*Mirrors).readGem},
		{"Bundler", "bundle ruby", ".bundle/config", pickBundlerMirrors, (*Mirrors).readBundler},
		{"conda", "conda mamba micromamba", ".condarc", pickCondaChannels, (*Mirrors).readConda},
		{"NuGet", "dotnet nuget", ".nuget/NuGet/NuGet.Config", pickNuGetSources, (*Mirrors).readNuGet},
		// With no XDG variable, as in a jail, Composer takes ~/.composer if that exists.
		{"Composer", "composer", ".composer/config.json", pickComposerRepositories, (*Mirrors).readComposer},
	}
}

func (m *Mirrors) readOthers(op Operator) {
	for _, s := range sourcesFiles() {
		s.read(m, op, s)
	}
	for _, entry := range op.Environ {
		switch variable, value, _ := strings.Cut(entry, "="); {
		case isBundlerMirror(variable):
			m.set(variable, m.addPrivateSource(value, variable))
		case strings.HasPrefix(variable, "CONDA_"), strings.HasPrefix(variable, "MAMBA_"):
			m.readCondaVariable(op, variable, value)
		}
	}
	m.readGradle(op)
}

func (m *Mirrors) readGem(op Operator, s sourcesFile) {
	found := m.takeFirst(op, s, op.path("GEMRC", ""))
	for _, file := range []string{op.configDir() + "/gem/gemrc", "/etc/gemrc"} {
		found = found || m.takeSources(op, s, file, readText(file))
	}
}

func (m *Mirrors) readBundler(op Operator, s sourcesFile) {
	m.takeFirst(op, s, op.path("BUNDLE_USER_CONFIG", ""), op.pathUnder("BUNDLE_USER_HOME", "config"))
}

func (m *Mirrors) readComposer(op Operator, s sourcesFile) {
	m.takeFirst(op, s, op.pathUnder("COMPOSER_HOME", "config.json"), op.configDir()+"/composer/config.json")
}

// readNuGet gives the jail a copy of each file, for NuGet to merge.
func (m *Mirrors) readNuGet(op Operator, s sourcesFile) {
	m.takeFirst(op, s)
	if !s.isInstalled(op) {
		return
	}
	take := func(file, path string) {
		s.path = path
		m.takeSources(op, s, file, readText(file))
	}
	const system, user = "/etc/opt/NuGet", ".nuget/NuGet/config"
	dir := cmp.Or(op.pathUnder("NUGET_COMMON_APPLICATION_DATA", "NuGet"), system)
	take(dir+"/NuGetDefaults.Config", system+"/NuGetDefaults.Config")
	for _, file := range filesIn(dir+"/Config", ".config", ".Config") {
		take(file, system+"/Config/"+filepath.Base(file))
	}
	for _, file := range filesIn(op.Home+"/"+user, ".config", ".Config") {
		take(file, user+"/"+filepath.Base(file))
	}
}

// filesIn returns, in order, the files in dir that have one of the extensions.
func filesIn(dir string, extensions ...string) (files []string) {
	entries, _ := os.ReadDir(dir) // there is seldom such a directory
	for _, e := range entries {
		if slices.Contains(extensions, filepath.Ext(e.Name())) {
			files = append(files, dir+"/"+e.Name())
		}
	}
	return files
}

func (s sourcesFile) isInstalled(op Operator) bool {
	return slices.ContainsFunc(strings.Fields(s.programs), func(name string) bool { return op.Find(name) != "" })
}

// takeFirst is takeSources for the first file that exists, of instead and the usual one.
func (m *Mirrors) takeFirst(op Operator, s sourcesFile, instead ...string) bool {
	for _, file := range append(instead, op.Home+"/"+s.path) {
		if text := readText(file); text != "" {
			return m.takeSources(op, s, file, text)
		}
	}
	return false
}

// takeSources gives the jail the registries in file, which holds text, and reports whether it names any.
func (m *Mirrors) takeSources(op Operator, s sourcesFile, file, text string) bool {
	refused := len(m.Unusable)
	data := m.pickSources(op, s, file, text)
	m.addFile(s.tool, s.path, data)
	return len(data) > 0 || len(m.Unusable) > refused
}

// pickSources returns file's text as the jail may have it, or nil.
func (m *Mirrors) pickSources(op Operator, s sourcesFile, file, text string) []byte {
	if text == "" {
		return nil
	}
	from := Unusable{Name: s.tool + "'s registry", File: file}
	var found Mirrors
	data, err := s.pick(text, func(address string) string {
		address = os.Expand(address, func(name string) string { return op.variable(name, file) })
		return found.addSource(address, from)
	})
	if err == nil && len(found.Unusable) == 0 {
		m.Sources = append(m.Sources, slices.DeleteFunc(found.Sources, isPublic)...)
		return data
	}
	if s.isInstalled(op) {
		m.Unusable = append(m.Unusable, from)
	}
	return nil
}

// addPrivateSource is addSource for an address in a variable, which may be a public one.
func (m *Mirrors) addPrivateSource(address, variable string) string {
	n := len(m.Sources)
	clean := m.addSource(address, Unusable{Name: variable, Variable: variable})
	m.Sources = append(m.Sources[:n], slices.DeleteFunc(m.Sources[n:], isPublic)...)
	return clean
}

// withoutPathToken removes the segment of address that follows marker.
func withoutPathToken(address, marker string) string {
	before, rest, found := strings.Cut(address, marker)
	if !found {
		return address
	}
	_, after, _ := strings.Cut(rest, "/")
	return before + "/" + after
}

// isPublic reports whether s is a default, which the network need not treat as a mirror.
func isPublic(s Source) bool {
	return slices.Contains([]string{"rubygems.org", "api.nuget.org", "conda.anaconda.org", "repo.anaconda.com", "repo.packagist.org", "github.com"}, s.URL.Host)
}

// pickYAML keeps the top-level settings whose names are wanted, and cleans all their text.
func pickYAML(text string, clean func(string) string, wanted func(name string) bool) ([]byte, error) {
	if !slices.ContainsFunc(strings.Fields(text), func(word string) bool { return wanted(strings.Trim(word, `"':{`)) }) {
		return nil, nil // however malformed, it names no registry
	}
	var all map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(text), &all); err != nil {
		return nil, err
	}
	kept := map[string]any{}
	for _, name := range sortedKeys(all) {
		if node := all[name]; wanted(strings.TrimPrefix(name, ":")) {
			var value any // without its comments
			if err := node.Decode(&value); err != nil {
				return nil, err
			}
			kept[name] = cleanAll(value, clean)
		}
	}
	if len(kept) == 0 {
		return nil, nil
	}
	return yaml.Marshal(kept)
}

func cleanAll(value any, clean func(string) string) any {
	switch v := value.(type) {
	case string:
		return clean(v)
	case []any:
		for i := range v {
			v[i] = cleanAll(v[i], clean)
		}
	case map[string]any:
		for _, name := range sortedKeys(v) {
			v[name] = cleanAll(v[name], clean)
		}
	case map[any]any:
		return clean(unusable)
	}
	return value
}

func pickGemSources(text string, clean func(string) string) ([]byte, error) {
	return pickYAML(text, clean, func(name string) bool { return name == "sources" })
}

func pickBundlerMirrors(text string, clean func(string) string) ([]byte, error) {
	return pickYAML(text, clean, isBundlerMirror)
}

// isBundlerMirror leaves out a name with a login in the address that is mirrored.
func isBundlerMirror(name string) bool {
	return strings.HasPrefix(name, "BUNDLE_MIRROR__") && !strings.Contains(name, "@")
}

// nugetConfig is all that a jail's copy of NuGet's settings holds.
type nugetConfig struct {
	XMLName  xml.Name     `xml:"configuration"`
	Sources  nugetSection `xml:"packageSources"`
	Disabled nugetSection `xml:"disabledPackageSources"`
	Mapping  []struct {
		Key      string `xml:"key,attr"`
		Packages []struct {
			Pattern string `xml:"pattern,attr"`
		} `xml:"package"`
	} `xml:"packageSourceMapping>packageSource"`
}

type nugetSection struct {
	Entries []struct {
		XMLName  xml.Name // add, or clear
		Key      string   `xml:"key,attr,omitempty"`
		Value    string   `xml:"value,attr,omitempty"`
		Protocol string   `xml:"protocolVersion,attr,omitempty"`
		Insecure string   `xml:"allowInsecureConnections,attr,omitempty"`
	} `xml:",any"`
}

func pickNuGetSources(text string, clean func(string) string) ([]byte, error) {
	if !strings.Contains(strings.ToLower(text), "packagesource") {
		return []byte("<configuration/>\n"), nil // with no file at all, NuGet writes one that names nuget.org
	}
	var config nugetConfig
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // addresses are ASCII
	if err := decoder.Decode(&config); err != nil {
		return nil, err
	}
	for i, source := range config.Sources.Entries {
		config.Sources.Entries[i].Value = clean(withoutPathToken(source.Value, "/auth/")) // as MyGet takes it
	}
	return xml.MarshalIndent(config, "", "  ")
}

// composerRepository leaves out "options", which holds headers and client certificates.
type composerRepository struct {
	Name      string   `json:"name,omitempty"`
	Type      string   `json:"type,omitempty"`
	URL       string   `json:"url,omitempty"`
	Canonical *bool    `json:"canonical,omitempty"`
	Only      []string `json:"only,omitempty"`
	Exclude   []string `json:"exclude,omitempty"`
}

// pickComposerRepositories keeps their order, which is their priority. They are a list,
// or an object by name, in which false turns one off.
func pickComposerRepositories(text string, clean func(string) string) ([]byte, error) {
	if !strings.Contains(text, `"repositories"`) {
		return nil, nil
	}
	var config struct{ Repositories json.RawMessage }
	if err := json.Unmarshal([]byte(text), &config); err != nil || config.Repositories == nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(string(config.Repositories)))
	opening, _ := decoder.Token() // it has been parsed once
	var kept []any
	for decoder.More() {
		var name string
		if opening == json.Delim('{') {
			token, _ := decoder.Token()
			name, _ = token.(string)
		}
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return nil, err
		}
		var off map[string]bool
		var r composerRepository
		if string(raw) == "false" {
			kept = append(kept, map[string]bool{name: false})
			continue
		} else if json.Unmarshal(raw, &off) == nil {
			kept = append(kept, off)
			continue
		} else if err := json.Unmarshal(raw, &r); err != nil {
			return nil, err
		}
		if name = cmp.Or(name, r.Name); name == "packagist" || name == "packagist.org" { // it takes the public one's place
			kept, r.Name = append(kept, map[string]bool{"packagist.org": false}), ""
		}
		if !strings.HasPrefix(r.URL, "git@") {
			r.URL = clean(r.URL)
		}
		if r.URL != "" {
			kept = append(kept, r)
		}
	}
	if len(kept) == 0 {
		return nil, nil
	}
	return json.Marshal(map[string][]any{"repositories": kept})
}

// GradleScript is the Name of an Unusable that is one of Gradle's init scripts.
const GradleScript = "Gradle's choice of repositories"

// readGradle finds the init scripts that choose repositories. They are programs, from
// which no login can be removed, so they concern only a workspace that Gradle builds.
func (m *Mirrors) readGradle(op Operator) {
	dir := op.path("GRADLE_USER_HOME", op.Home+"/.gradle")
	if _, err := os.Stat(dir); err != nil || op.Workspace == "" {
		return
	}
	if !slices.ContainsFunc([]string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}, func(name string) bool {
		_, err := os.Lstat(op.Workspace + "/" + name)
		return err == nil
	}) {
		return
	}
	names := []string{"init.gradle", "init.gradle.kts"}
	entries, _ := os.ReadDir(dir + "/init.d") // there is seldom such a directory
	for _, e := range entries {
		if strings.HasSuffix(strings.TrimSuffix(e.Name(), ".kts"), ".gradle") {
			names = append(names, "init.d/"+e.Name())
		}
	}
	for _, name := range names {
		if file := filepath.Join(dir, name); strings.Contains(readText(file), "repositories") {
			script := Unusable{Name: GradleScript, File: file}
			if dir != op.Home+"/.gradle" {
				script.Variable = "GRADLE_USER_HOME"
			}
			m.Unusable = append(m.Unusable, script)
		}
	}
}
