// Package deploy holds no code, only the tests of the files that deploy and monitor Tailwater.
package deploy
