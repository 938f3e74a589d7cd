// Package delay is a loopback proxy that makes every round trip longer by a set time.
//
// Go's timers round up to a millisecond on an idle process, and a goroutine for each connection
// would take more CPU than Redis does. So one thread serves every connection, with epoll and a
// timerfd, and that needs Linux.
package delay
