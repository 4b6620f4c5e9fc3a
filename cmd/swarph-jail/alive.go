package main

func aliveCommand() command { return command{name: "alive"} }
