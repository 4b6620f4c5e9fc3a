package fork

import (
	"encoding/binary"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// listingFile lies beside a layer's tree, and describes what that is a copy of.
const listingFile = "listing"

// A listing is an ignoredDir as it is stored.
type listing struct {
	bytes, files int64
	dirs         []listedDir
}

type listedDir struct {
	path     []byte // "." and the rest, below the ignored directory
	stamp    stamp
	modified int64
	files    []byte // the name and the stamp of each
}

func (ig *ignoredDir) encode() []byte {
	out := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(ig.bytes)), uint64(ig.files))
	out = binary.AppendUvarint(out, uint64(len(ig.dirs)))
	var files []byte
	for _, d := range ig.dirs {
		files = files[:0]
		for i := range d.items {
			files = d.items[i].stamp.append(appendText(files, d.items[i].name))
		}
		out = d.stamp.append(appendText(out, "."+d.path[len(ig.path):]))
		out = appendText(binary.AppendUvarint(out, uint64(d.modified)), files)
	}
	return out
}

func decodeListing(data []byte) (l listing, ok bool) {
	d := decoder{rest: data}
	l.bytes, l.files = int64(d.number()), int64(d.number())
	count := d.number()
	l.dirs = make([]listedDir, 0, min(count, uint64(len(data))))
	for d.more() {
		l.dirs = append(l.dirs, listedDir{d.text(), d.stamp(), int64(d.number()), d.text()})
	}
	return l, !d.damaged && uint64(len(l.dirs)) == count
}

func readListing(layerDir string) (l listing, ok bool) {
	data, _ := os.ReadFile(layerDir + "/" + listingFile) // nothing is no listing
	return decodeListing(data)
}

// stamps returns those of the files, by their paths below the ignored directory, with a slash first.
func (l listing) stamps() map[string]stamp {
	stamps := map[string]stamp{}
	for _, dir := range l.dirs {
		for d := (decoder{rest: dir.files}); d.more() && len(dir.path) > 0; {
			name := d.text()
			stamps[string(dir.path[1:])+"/"+string(name)] = d.stamp()
		}
	}
	return stamps
}

var errChanged = errors.New("changed")

// describes reports whether the directory top is still as it was when it was listed. It
// reads no directory, since one with the same stamp has the same names. It must look at
// every file, since an edit in place changes nothing else.
func (l listing) describes(top string, listed time.Time) bool {
	topFD, err := openDir(unix.AT_FDCWD, top)
	if err != nil {
		return false
	}
	defer unix.Close(topFD)
	return inBatches(l.dirs, func(dir listedDir) error {
		if !dir.stamp.settled(listed) || !dir.unchanged(topFD) {
			return errChanged
		}
		return nil
	}) == nil
}

func (dir *listedDir) unchanged(top int) bool {
	fd, err := openDir(top, string(dir.path))
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || stampOf(&st) != dir.stamp || st.Mtim.Nano() != dir.modified {
		return false
	}
	d := decoder{rest: dir.files}
	for d.more() {
		if unix.Fstatat(fd, string(d.text()), &st, unix.AT_SYMLINK_NOFOLLOW) != nil || stampOf(&st) != d.stamp() {
			return false
		}
	}
	return !d.damaged
}
