package main

func preflightCommand() command { return command{name: "preflight"} }
