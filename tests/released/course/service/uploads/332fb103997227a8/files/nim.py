class NimAI(
