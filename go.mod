module github.com/BrainSurfing-tech/swarph-jail

go 1.26
