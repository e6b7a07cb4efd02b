package auth

import (
	"crypto/rand"
	"crypto/subtle"
	"slices"

	"golang.org/x/crypto/argon2"
)

// A stored password consists of one byte that identifies these Argon2id settings, then the salt, then the hash.
const (
	argonSettings = 1
	argonPasses   = 2
	argonMemory   = 19 << 10 // KiB
	saltSize      = 16
)

// passwords hashes and checks passwords. It computes only a few hashes at a time, because each takes 19 MiB.
type passwords struct {
	semaphore chan struct{}
}

func newPasswords() *passwords { return &passwords{make(chan struct{}, 2)} }

func (p *passwords) hash(password string) []byte {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt)
	return p.derive(password, salt)
}

func (p *passwords) derive(password string, salt []byte) []byte {
	p.semaphore <- struct{}{}
	defer func() { <-p.semaphore }()
	return slices.Concat([]byte{argonSettings}, salt, argon2.IDKey([]byte(password), salt, argonPasses, argonMemory, 1, 32))
}

// matches reports whether a password is right. It takes just as long when no password is stored, so that its timing does
// not reveal which members exist.
func (p *passwords) matches(stored []byte, password string) bool {
	salt := make([]byte, saltSize)
	if stored != nil {
		salt = stored[1 : 1+saltSize]
	}
	return subtle.ConstantTimeCompare(stored, p.derive(password, salt)) == 1
}
