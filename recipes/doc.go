// Package recipes has the blocks that Docent's recipes share. They are public
// so that you can write a recipe of your own; to use a ready one, you need not
// import this package.
//
// A [Hold] is a grant that ends before anyone else can have it. A [Line] hands
// out holds in ticket order, and a [Contest] by
// a protocol of your own. A [Mirror] is a local copy of nodes, and a [Presence] keeps
// one node in being.
//
// A recipe needs no recovery loop of its own. [Resend] repeats a write whose reply was
// lost, [Rejoin] carries on in a new session, and [Until] waits for a condition.
package recipes
