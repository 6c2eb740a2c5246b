package main

import (
	"fmt"
	"time"
)

// maxResult is the longest result that an agent gets whole, by default.
const maxResult = 60 * kilobyte

// A route is a way to a lab's first Editor.
type route struct {
	name string
	open func(*lab) caller
	mcp  bool
}

var (
	directRoute = route{"Direct (the floor)", func(l *lab) caller { return l.direct(l.game) }, false}
	stdioRoute  = route{"MCP on stdio", func(l *lab) caller { return l.ours.agent(l.game).call }, true}
	httpRoute   = route{"MCP over HTTP", func(l *lab) caller { return l.mcpOverHTTP(l.game) }, true}
	proxyRoute  = route{"Proxy", func(l *lab) caller { return l.proxy(l.game) }, false}
	cliRoute    = route{"CLI", func(l *lab) caller { return l.ours.cli(l.game) }, false}
	allRoutes   = []route{directRoute, stdioRoute, httpRoute, proxyRoute, cliRoute}
)

func routeColumns(first string, routes []route) []string {
	return append([]string{first}, each(routes, func(r route) string { return r.name })...)
}

// printRoutes times one piece of work on every route.
func (l *lab) printRoutes(label string, choose func(route) work) {
	trials := each(allRoutes, func(r route) trial { return r.open(l).does(choose(r)) })
	// A process that starts between two small calls would leave them cold caches.
	last := len(trials) - 1
	times := append(l.medians(time.Second, trials[:last]...), l.medians(time.Second/2, trials[last])...)
	printRow(label, each(times, millis)...)
}

func interfaces(b *bench) {
	printTable("Interfaces", "The CLI starts a process for each call, and is sampled after the others.", routeColumns("Call", allRoutes)...)
	l := b.usualLab()
	l.printRoutes("Read", func(route) work { return read(l.game, small) })
	l.printRoutes("Write", func(route) work { return write(l.game) })
}

func sizes(b *bench) {
	printTable("Sizes", "Past 60 KB, an agent gets a preview and a file. The proxy and the CLI get everything. Arguments are source code, sent to a write.",
		routeColumns("Size", allRoutes)...)
	l := b.newLab(1, usualTools)
	l.game.AddTool(uploadTool)
	l.start()
	for _, size := range []int{small, maxResult, megabyte, 16 * megabyte} {
		l.printRoutes("Result of "+roundSize(size), func(r route) work {
			if r.mcp && size > maxResult {
				return readPreview(l.game, size)
			}
			return read(l.game, size)
		})
	}
	for _, size := range []int{60 * kilobyte, megabyte, 6 * megabyte} {
		l.printRoutes("Arguments of "+roundSize(size), func(route) work { return upload(scaled(b, size)) })
	}
}

func roundSize(size int) string {
	switch {
	case size >= megabyte:
		return fmt.Sprint(size/megabyte, " MB")
	case size >= kilobyte:
		return fmt.Sprint(size/kilobyte, " KB")
	}
	return fmt.Sprint(size, " B")
}

func wires(b *bench) {
	printTable("Wires", "Each Editor has its simulator's own tools. There is no floor here: the other wires' Editors dial in or take only one connection.",
		"Wire", "Read, MCP on stdio", "Write, MCP on stdio", "1 MB, proxy", "16 MB, proxy")
	l := b.newLab(0, usualTools).start()
	for _, ed := range l.openEachWire() {
		a, proxy := l.ours.agent(ed), l.proxy(ed)
		times := b.medians(time.Second, a.does(read(ed, small)), a.does(write(ed)))
		for _, size := range []int{megabyte, 16 * megabyte} {
			times = append(times, b.medians(time.Second/2, proxy.does(read(ed, scaled(b, size))))...)
		}
		printRow(ed.Project().Name, each(times, millis)...)
	}
}
