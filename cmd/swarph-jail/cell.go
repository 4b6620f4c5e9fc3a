package main

func cellCommand() command { return command{name: "cell"} }
