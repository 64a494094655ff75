from tests.fake_github.description import install

print(install())
