# What is known of programs that write files which their arguments do not name.
#
# writes     The names of those files, in the folder where it runs, above it or below it.
# with       The subcommands that write them. Without this, it always does.
# manifest   Files that people edit too. It writes the nearest, or one that gains or loses a package that it is
#            given, and only when it is given a package or a subcommand under `updates`.
# adds       The only subcommands whose operands are packages, if not all of them take one.
# creates    By subcommand, the files of a new project, in the folder that it is given or where it runs.
# marks      By subcommand, a pattern for the line by which the files that it generates are known.
# lists      With this option, or always, each line of its output is a file that it wrote.
# unpacks    It writes the files that an archive among its arguments holds.
# patches    It writes the lines that a file among its arguments, or on its input, holds.
# runs       `make` runs a target of a Makefile, and `package` a script of package.json.

npm: &npm
  with: [install, i, add, uninstall, remove, rm, un, update, up, upgrade, dedupe, audit, version, pkg, init]
  writes: [package-lock.json, npm-shrinkwrap.json]
  manifest: [package.json]
  updates: [update, up, upgrade, audit, init]
  runs: package
pnpm: {<<: *npm, writes: [pnpm-lock.yaml]}
yarn: {<<: *npm, with: ["", install, add, remove, up, upgrade, dedupe, version, init], writes: [yarn.lock]}
bun: {<<: *npm, writes: [bun.lock, bun.lockb]}
deno: {with: [install, add, remove, outdated], writes: [deno.lock], manifest: [deno.json, package.json]}

uv: &uv
  with: [add, remove, lock, sync, run, init, version]
  adds: [add, remove, version]
  writes: [uv.lock]
  manifest: [pyproject.toml]
  updates: [init]
  creates: {init: [pyproject.toml, README.md, main.py, .python-version, .gitignore]}
poetry: {<<: *uv, with: [add, remove, lock, install, update, version], writes: [poetry.lock]}
pdm: {<<: *uv, with: [add, remove, lock, install, update], writes: [pdm.lock]}
pipenv: {with: [install, uninstall, lock, update], writes: [Pipfile.lock], manifest: [Pipfile]}
pixi: {with: [add, remove, install, update], writes: [pixi.lock], manifest: [pixi.toml, pyproject.toml]}
pip-compile: {writes: [requirements.txt]}

cargo:
  with: [add, remove, rm, update, build, check, test, run, clippy, generate-lockfile]
  writes: [Cargo.lock]
  manifest: [Cargo.toml]
  adds: [add, remove, rm]
  creates: {new: &crate [Cargo.toml, .gitignore, src/main.rs, src/lib.rs], init: *crate}
go:
  with: [get, mod, work]
  writes: [go.sum, go.work.sum]
  manifest: [go.mod, go.work]
  adds: [get]
  updates: [get, mod, work]
  marks: {generate: '^// Code generated .* DO NOT EDIT\.$'}
bundle: {with: ["", add, remove, install, update, lock], writes: [Gemfile.lock], manifest: [Gemfile], adds: [add, remove]}
composer: {with: [require, remove, install, update], writes: [composer.lock], manifest: [composer.json]}
mix: {with: [deps.get, deps.update, deps.unlock], writes: [mix.lock]}
dart: &dart {with: [pub], writes: [pubspec.lock], manifest: [pubspec.yaml]}
flutter: *dart
pod: {with: [install, update], writes: [Podfile.lock]}
swift: {with: [package, build], writes: [Package.resolved]}
dotnet: {with: [add, remove, restore], writes: [packages.lock.json], manifest: ["*.csproj", "*.fsproj"], adds: [add, remove]}
terraform: {with: [init, providers], writes: [.terraform.lock.hcl]}
nix: {with: [flake], writes: [flake.lock]}
helm: {with: [dependency, dep], writes: [Chart.lock]}
pre-commit: {with: [autoupdate], writes: [.pre-commit-config.yaml]}

tar: {unpacks: true}
unzip: {unpacks: true}
rsync: {lists: -v}
patch: {patches: true}
git: {with: [apply], patches: true}

make: {runs: make}
gmake: {runs: make}
just: {runs: make}
