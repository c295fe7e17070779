"""CUDA C++, and with it C, C++ and HIP, as tree-sitter-cuda parses them."""
