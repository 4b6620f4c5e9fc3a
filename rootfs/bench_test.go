package rootfs

import (
	"fmt"
	"os"
	"testing"
)

// BenchmarkView times the decision alone, for PATH entries that each hold some
// programs.
func BenchmarkView(b *testing.B) {
	for _, c := range []struct{ entries, programs int }{{0, 0}, {200, 0}, {20, 20}} {
		b.Run(fmt.Sprintf("%d-entries-of-%d", c.entries, c.programs), func(b *testing.B) {
			home, search := b.TempDir(), "/usr/local/bin:/usr/bin:/bin"
			for i := range c.entries {
				dir := fmt.Sprintf("%s/tools/%d/bin", home, i)
				search = dir + ":" + search
				if err := os.MkdirAll(dir, 0o755); err != nil {
					b.Fatal(err)
				}
				for j := range c.programs {
					if err := os.WriteFile(fmt.Sprintf("%s/tool%d", dir, j), nil, 0o755); err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportAllocs()
			for b.Loop() {
				builder := NewBuilder(User{Homes: []string{home}}, nil)
				builder.Toolchains([]string{"PATH=" + search})
				builder.Command("true")
				view, err := builder.View()
				if err != nil {
					b.Fatal(err)
				}
				view.Mounts()
			}
		})
	}
}
