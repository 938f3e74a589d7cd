package keys

import "strings"

const slots = 16384

// crcTable is CRC-16/XMODEM, which Redis Cluster uses and go-redis does not export.
var crcTable = func() (table [256]uint16) {
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ (crc>>15)*0x1021
		}
		table[i] = crc
	}
	return table
}()

// Slot is a key's cluster slot.
func Slot(key string) int {
	hashed := hashedPart(key)
	var crc uint16
	for i := range len(hashed) {
		crc = crc<<8 ^ crcTable[byte(crc>>8)^hashed[i]]
	}
	return int(crc) % slots
}

// KeepsSlot reports whether a key's companions share its slot.
func KeepsSlot(key string) bool {
	return !strings.ContainsAny(key, "{}") || hashedPart(key) != key
}

func hashedPart(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		return tag
	}
	return key
}
