"""A .mir file as data. It knows no target: what an opcode does is read from its operands."""
