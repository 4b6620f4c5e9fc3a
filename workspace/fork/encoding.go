package fork

import "encoding/binary"

// The lists of files hold unsigned varints, and texts after their lengths.

func appendText[T ~string | []byte](out []byte, text T) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

func (s stamp) append(out []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(out, uint64(s.size)), uint64(s.changed)), s.inode)
}

// A decoder reads such a list.
type decoder struct {
	rest    []byte
	damaged bool
}

func (d *decoder) more() bool { return len(d.rest) > 0 && !d.damaged }

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	d.rest, d.damaged = d.rest[max(size, 0):], d.damaged || size <= 0
	return n
}

func (d *decoder) text() []byte {
	n := d.number()
	if n > uint64(len(d.rest)) {
		n, d.damaged = 0, true
	}
	text := d.rest[:n]
	d.rest = d.rest[n:]
	return text
}

func (d *decoder) stamp() stamp { return stamp{int64(d.number()), int64(d.number()), d.number()} }
