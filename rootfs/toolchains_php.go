package rootfs

import (
	"bufio"
	"bytes"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// phpKeys name PHP's extensions and limits. The files that set them may also hold a
// database's password or a licence key.
var phpKeys = []string{
	"extension", "zend_extension", "extension_dir", "memory_limit", "short_open_tag", "error_reporting", "display_errors",
	"log_errors", "date.timezone", "variables_order", "zend.assertions",
}

// copyPHPSettings gives PHP the settings of phpKeys, in one file.
func copyPHPSettings(b *Builder, _ string) {
	// Debian's, Fedora's, and Arch's or Alpine's.
	for _, dir := range b.glob("/etc", "php/*/cli/conf.d php.d php*/conf.d") {
		if b.GrantsPartOf(dir) {
			continue
		}
		var kept []byte
		buf := make([]byte, 16<<10) // php.ini is mostly comments, too many to hold at each launch
		for _, file := range append([]string{path.Dir(dir) + "/php.ini"}, b.glob(dir, "*.ini")...) {
			kept = appendPHPSettings(kept, file, buf)
		}
		b.implied = append(b.implied, Entry{Kind: File, Path: dir + "/swarph-jail.ini", Data: kept, Why: "PHP's extensions and limits"})
	}
}

// appendPHPSettings leaves out what it cannot read, for which PHP has its defaults.
func appendPHPSettings(kept []byte, file string, buf []byte) []byte {
	f, err := os.OpenFile(file, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return kept
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	for lines.Buffer(buf, maxSettings); lines.Scan(); {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if key, _, ok := bytes.Cut(line, []byte("=")); ok && line[0] != ';' && slices.Contains(phpKeys, string(bytes.TrimSpace(key))) {
			kept = append(append(kept, line...), '\n')
		}
	}
	return kept
}
